package project

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// The limits on one project file. docs/reference/flags.md states them.
const (
	maxFileSize = 8 << 20
	// maxTOMLSize is lower because the parser takes some 100 bytes for each item of an array.
	maxTOMLSize = 4 << 20
	// maxNames bounds both its scripts and its TOML keys, each of which costs far more than its few bytes.
	maxNames = 200_000
)

// file is a project file, decoded to UTF-8 with plain newlines.
type file struct {
	dir, name string
	text      []byte
}

// errNoFile stands for anything but a regular file. Opening a FIFO or a device could block.
var errNoFile = errors.New("not a regular file")

// tooLarge marks the problem of a file above its size limit.
type tooLarge struct{ *report.Problem }

func (e tooLarge) Unwrap() error { return e.Problem }

func sizeLimit(name string) int64 {
	if strings.EqualFold(filepath.Ext(name), ".toml") {
		return maxTOMLSize
	}
	return maxFileSize
}

func readFile(dir, name string) (file, error) {
	f := file{dir: dir, name: name}
	info, err := os.Stat(f.path())
	if err != nil || !info.Mode().IsRegular() {
		return f, errNoFile
	}
	if info.Size() > sizeLimit(name) {
		return f, tooLarge{
			report.Invalid("%s is larger than %d MiB, the limit for a project file", f.path(), sizeLimit(name)>>20),
		}
	}
	opened, err := ipc.OpenRegular(f.path(), os.O_RDONLY, 0)
	if err != nil {
		return f, f.unreadable(err)
	}
	defer opened.Close()
	// No read goes past the size: the file may grow, or be one of the kernel's that claim to be empty and never end.
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(opened, info.Size()),
		unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return f, f.unreadable(err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	f.text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	return f, nil
}

func (f file) path() string { return filepath.Join(f.dir, f.name) }

func (f file) lineAt(offset int) int {
	return 1 + bytes.Count(f.text[:min(max(0, offset), len(f.text))], []byte{'\n'})
}

// statement names a statement of the file, for Project.Unread.
func (f file) statement(text string) string { return "`" + strings.TrimSpace(text) + "` in " + f.name }

func (f file) problem(line int, cause string) error {
	return report.Invalid("%s:%d: %s", f.path(), line, cause)
}

func (f file) unreadable(err error) error {
	return report.Invalid("cannot read %s: %v", f.path(), errors.Unwrap(err))
}

func (f file) tooMany(what string) error {
	return report.Invalid("%s has more than %d %s, the limit for a project file", f.path(), maxNames, what)
}
