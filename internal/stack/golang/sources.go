package golang

import (
	"iter"
	"path"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// sources tells the user's files from the rest.
type sources struct {
	target stack.Target
	// library is the folder of the standard library, or "" after -trimpath.
	library string
	// roots lead from the names that -trimpath leaves back to folders.
	roots []root
	files stack.Presence
}

type root struct{ prefix, dir string }

// findSources returns nil unless one of the program's files is the user's.
func findSources(target stack.Target, files iter.Seq[string]) *sources {
	s := &sources{target: target, files: stack.Presence{}}
	for file := range files {
		library, found := strings.CutSuffix(file, "runtime/proc.go")
		if found {
			s.library = library
			break
		}
	}
	if !path.IsAbs(s.library) {
		s.library = ""
	}
	s.findRoots()
	// One file of each folder is tried. After this many are missing, the program was built elsewhere.
	const maxMisses = 200
	var lastDir string
	for file := range files {
		dir, _ := path.Split(file)
		if dir == lastDir {
			continue
		}
		lastDir = dir
		_, own := s.resolve(file)
		if own {
			return s
		}
		if len(s.files) > maxMisses {
			break
		}
	}
	return nil
}

// findRoots looks for the modules around the working folder, which for a test is that of its package,
// and around the executable.
func (s *sources) findRoots() {
	executable, workDir := s.target.Executable(), s.target.Dir()
	for _, dir := range []string{workDir, path.Dir(executable)} {
		for ; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
			module := s.modulePath(dir)
			if module != "" {
				s.roots = append(s.roots, root{module + "/", dir})
			}
		}
	}
	// Files named on the command line of "go run" lose their folder.
	if strings.Contains(executable, "/go-build") {
		s.roots = append(s.roots, root{"./", workDir})
	}
}

func (s *sources) modulePath(dir string) string {
	const maxSize = 1 << 20
	// x/mod/modfile would compile regular expressions at every start of timebox.
	for line := range strings.Lines(stack.Content(s.target, dir+"/go.mod", maxSize)) {
		words := strings.Fields(line)
		if len(words) >= 2 && words[0] == "module" {
			return strings.Trim(words[1], `"`)
		}
	}
	return ""
}

// resolve makes a file's name absolute where it can, and says whether the file is the user's. Without sources none is.
func (s *sources) resolve(file string) (resolved string, own bool) {
	if s == nil {
		return file, false
	}
	inLibrary := s.library != "" && strings.HasPrefix(file, s.library)
	if inLibrary || inModuleCache(file) || strings.Contains(file, "/vendor/") ||
		strings.HasSuffix(file, "_testmain.go") {
		return file, false
	}
	if path.IsAbs(file) {
		return file, s.files.Exists(s.target, file)
	}
	for _, root := range s.roots {
		rest, found := strings.CutPrefix(file, root.prefix)
		if found && s.files.Exists(s.target, path.Join(root.dir, rest)) {
			return path.Join(root.dir, rest), true
		}
	}
	return file, false
}

// inModuleCache looks for a folder such as "text@v0.3.0", since the cache itself may be anywhere.
func inModuleCache(file string) bool {
	at := strings.LastIndex(file, "@v")
	return at >= 0 && strings.IndexAny(file[at+2:], "0123456789") == 0
}
