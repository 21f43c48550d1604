//go:build unix

package proc

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// search passes start each file that the command may name, until one starts or fails for good.
func (c Command) search(start func(path string) (pid int, err error)) (int, error) {
	name := cmp.Or(c.Path, c.Args[0])
	if strings.Contains(name, "/") {
		return start(name)
	}
	failure := error(unix.ENOENT)
	for _, candidate := range c.candidates(name) {
		err := unix.Access(c.resolve(candidate), unix.F_OK)
		if errors.Is(err, unix.ENAMETOOLONG) {
			return 0, err
		} else if err != nil {
			continue
		}
		pid, err := start(candidate)
		if IsDenied(err) {
			failure = err
		} else if !errors.Is(err, unix.ENOENT) {
			return pid, err
		}
	}
	return 0, failure
}

// Find returns the executable file that Start would try first for name, or "".
func (c Command) Find(name string) string {
	for _, path := range c.candidates(name) {
		info, err := os.Stat(c.resolve(path))
		if err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Missing reports whether there is no file at all that Start could try.
func (c Command) Missing() bool {
	return !slices.ContainsFunc(c.candidates(c.Args[0]), func(path string) bool {
		return !errors.Is(unix.Access(c.resolve(path), unix.F_OK), unix.ENOENT)
	})
}

// ShellCommand returns the words that run shell text.
func ShellCommand(text string) []string {
	choose := func() []string {
		if (Command{Env: os.Environ()}).Find("bash") != "" {
			return []string{"bash", "-c", text}
		}
		return []string{"/bin/sh", "-c", text}
	}
	// If a folder on PATH does not answer, the search for sh waits for it under the limit, and sh then chooses.
	const chooseLater = `command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"`
	return sys.Promptly(choose, []string{"sh", "-c", chooseLater, text})
}

func (c Command) resolve(path string) string {
	if c.Dir == "" || path[0] == '/' {
		return path
	}
	return c.Dir + "/" + path
}

func (c Command) candidates(name string) []string {
	if name == "" {
		return nil
	} else if strings.Contains(name, "/") {
		return []string{name}
	}
	search := "/bin:/usr/bin"
	for _, variable := range c.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
			break
		}
	}
	var paths []string
	for dir := range strings.SplitSeq(search, ":") {
		if dir == "" {
			paths = append(paths, name)
		} else {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths
}
