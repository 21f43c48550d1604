package stack

import (
	"io"
	"path"
	"strings"

	"github.com/timebox/timebox/internal/text"
)

// ProgramName is the base name of a process's program, even if that file has been deleted.
func ProgramName(target Target) string {
	return path.Base(strings.TrimSuffix(target.Executable(), " (deleted)"))
}

// Exists reports whether the process has a readable regular file at a path.
func Exists(target Target, file string) bool {
	image, err := target.Open(file)
	if err != nil {
		return false
	}
	_ = image.Close()
	return true
}

// Presence remembers which files a process has.
type Presence map[string]bool

// Exists is like the function of that name, but tries each file once.
func (p Presence) Exists(target Target, file string) bool {
	if _, known := p[file]; !known {
		p[file] = Exists(target, file)
	}
	return p[file]
}

// Content is a file's text, or "" if it cannot be read or has more than limit bytes.
func Content(target Target, file string, limit int64) string {
	image, err := target.Open(file)
	if err != nil {
		return ""
	}
	defer image.Close()
	if image.Size() > limit {
		return ""
	}
	var content strings.Builder
	content.Grow(int(image.Size()))
	_, err = io.Copy(&content, io.NewSectionReader(image, 0, image.Size()))
	if err != nil {
		return ""
	}
	return content.String()
}

// Installed reports whether a file lies where package and version managers put things.
func Installed(file string) bool {
	return HasPrefix(file, "/bin/", "/sbin/", "/lib/", "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/lib64/",
		"/usr/libexec/", "/usr/share/") ||
		text.ContainsAny(file, "/site-packages/", "/dist-packages/", "/node_modules/", "/.pyenv/", "/.rbenv/", "/.nvm/",
			"/.asdf/", "/.sdkman/")
}

// Vendored reports whether a file lies in a folder named vendor, other than one in which the process itself works.
func Vendored(target Target, file string) bool {
	return strings.Contains("/"+strings.TrimPrefix(file, target.Dir()+"/"), "/vendor/")
}
