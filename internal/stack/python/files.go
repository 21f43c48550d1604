package python

import (
	"path"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// file is what the name in a code object stands for.
type file struct {
	// path is "" for code that has no file.
	path string
	own  bool
	// module is the path below the standard library or the folder of packages, if it lies there.
	module string
}

// files tells the user's code from the rest.
type files struct {
	target stack.Target
	// dirs are the process's folder and the one that it was started in, since it may have moved.
	dirs  []string
	known map[string]file
}

func newFiles(target stack.Target) *files {
	dirs := []string{target.Dir()}
	first := inspect.InitialVariable(target.Process().PID, "PWD")
	if path.IsAbs(first) && first != dirs[0] {
		dirs = append(dirs, first)
	}
	return &files{target: target, dirs: dirs, known: make(map[string]file)}
}

// placeOf asks for the line only if there is a file.
func (f *files) placeOf(function, name string, line func() int) place {
	file := f.describe(name)
	found := place{
		Frame: stack.Frame{Function: function, File: file.path, Own: file.own, TopLevel: function == "<module>"},
	}
	if file.path != "" {
		found.Line = line()
	}
	if file.module != "" {
		found.library = file.module + ":" + unqualified(function)
	}
	return found
}

func (f *files) describe(name string) file {
	described, known := f.known[name]
	if !known {
		described = f.classify(name)
		f.known[name] = described
	}
	return described
}

func (f *files) classify(name string) file {
	// Frozen modules, code given with -c or on stdin, and generated code have names such as "<string>".
	if name == "" || strings.HasPrefix(name, "<") {
		return file{}
	}
	name = f.absolute(name)
	if module, installed := moduleOf(name); installed {
		return file{path: name, module: module}
	}
	return file{
		path: name, own: !stack.Installed(name) && !f.isLauncher(name) && (path.IsAbs(name) || path.Ext(name) == ".py"),
	}
}

// moduleOf returns the path below a folder of packages or, failing that, below the standard library of any version.
func moduleOf(name string) (module string, installed bool) {
	for _, packages := range []string{"/site-packages/", "/dist-packages/"} {
		if _, module, inside := strings.Cut(name, packages); inside {
			return module, true
		}
	}
	for _, library := range []string{"/lib/python3", "/lib64/python3"} {
		_, rest, _ := strings.Cut(name, library)
		version, module, _ := strings.Cut(rest, "/")
		if strings.HasPrefix(version, ".") || strings.HasSuffix(version, ".zip") {
			return module, true
		}
	}
	return "", false
}

// absolute leaves a name relative unless it leads to exactly one file.
func (f *files) absolute(name string) string {
	var found []string
	for _, dir := range f.dirs {
		if !path.IsAbs(name) && stack.Exists(f.target, path.Join(dir, name)) {
			found = append(found, path.Join(dir, name))
		}
	}
	if len(found) == 1 {
		return found[0]
	}
	return path.Clean(name)
}

// isLauncher knows the scripts that installers write for entry points, which all tidy sys.argv[0].
func (f *files) isLauncher(name string) bool {
	const longest = 2048
	if path.Base(path.Dir(name)) != "bin" {
		return false
	}
	content := stack.Content(f.target, name, longest)
	return strings.Contains(content, "sys.argv[0] = ") && strings.Contains(content, "sys.exit(")
}

// relative is a path as a test runner would print it.
func (f *files) relative(name string) string {
	for _, dir := range f.dirs {
		below, inside := strings.CutPrefix(name, dir+"/")
		if inside {
			return below
		}
	}
	return path.Base(name)
}
