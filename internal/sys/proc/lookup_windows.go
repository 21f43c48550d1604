package proc

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/sys/ipc"
)

// The rules are those of exec.LookPath, which cannot be given another process's PATH and folder.
// As there and in PowerShell, a bare name is not looked for in the working folder.

// startable are the extensions that need no file association.
const startable = ".com;.exe;.bat;.cmd"

// variable ignores letter case, as the system does.
func (c Command) variable(name string) string {
	for _, entry := range slices.Backward(c.Env) {
		if key, value, _ := strings.Cut(entry, "="); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// resolve returns the full path of a file as the command sees it, without the dots and spaces at its
// end that the system would drop.
func (c Command) resolve(path string) string {
	switch dir, _ := filepath.Abs(c.Dir); {
	case filepath.VolumeName(path) != "":
	case os.IsPathSeparator(path[0]):
		path = filepath.VolumeName(dir) + path
	default:
		path = filepath.Join(dir, path)
	}
	full, _ := filepath.Abs(path)
	return full
}

func (c Command) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(c.variable("PATH")), func(dir string) bool { return dir == "" })
}

// candidates lists the files that a name may stand for. Those that can be started come first, so that
// npm.cmd wins over the shell script npm, and tool.exe over an earlier tool.js.
func (c Command) candidates(name string) []string {
	if name == "" {
		return nil
	}
	stems, endings := []string{name}, strings.Split(cmp.Or(c.variable("PATHEXT"), startable), ";")
	isBare := !strings.ContainsAny(name, `:\/`)
	if isBare {
		stems = nil
		for _, dir := range c.searchPath() {
			stems = append(stems, filepath.Join(dir, name))
		}
	}
	var programs, others []string
	for _, stem := range stems {
		for _, ending := range append([]string{""}, endings...) {
			path := c.resolve(stem + strings.ToLower(ending))
			if hasExtension(path, startable) {
				programs = append(programs, path)
			} else if !isBare || filepath.Ext(path) != "" {
				others = append(others, path)
			}
		}
	}
	return append(programs, others...)
}

// hasExtension takes a list in the form of PATHEXT, in lower case.
func hasExtension(path, list string) bool {
	return slices.Contains(strings.Split(list, ";"), strings.ToLower(filepath.Ext(path)))
}

// isFile follows no link, since the aliases of Store apps, such as python.exe, cannot be followed.
func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}

// Find returns the file that Start would try for name, or "".
func (c Command) Find(name string) string {
	candidates := c.candidates(name)
	i := slices.IndexFunc(candidates, isFile)
	if i < 0 {
		return ""
	}
	return candidates[i]
}

// program returns the file to start.
func (c Command) program() (string, error) {
	name := cmp.Or(c.Path, c.Args[0])
	if path := c.Find(name); path != "" {
		return path, nil
	}
	if strings.ContainsAny(name, `\/`) {
		info, err := os.Stat(c.resolve(name))
		if err == nil && info.IsDir() {
			return "", ipc.ErrNotRegular
		}
	}
	return "", fs.ErrNotExist
}

// Missing reports whether there is no file at all that Start could try.
func (c Command) Missing() bool {
	_, err := c.program()
	return errors.Is(err, fs.ErrNotExist)
}
