package bash

import (
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	maxScript = 8 << 20
	// scriptFD is where bash keeps its main script open. Subshells close it.
	scriptFD = 255
)

// scripts finds and reads the files that a shell runs.
type scripts struct {
	target  stack.Target
	located map[string]string
	// lastFile is the only one whose content is kept.
	lastFile, lastContent string
}

func newScripts(target stack.Target) *scripts {
	return &scripts{target: target, located: make(map[string]string)}
}

// locate makes a name absolute, or gives it back if it does not lead to exactly one file.
func (s *scripts) locate(name, formerDir string) (file string, found bool) {
	file, known := s.located[name]
	if !known {
		file = s.search(name, formerDir)
		s.located[name] = file
	}
	if file == "" {
		return name, false
	}
	return file, true
}

// search allows for a script that has changed its folder since it opened a file.
func (s *scripts) search(name, formerDir string) string {
	process := s.target.Process()
	candidates := []string{path.Clean(name)}
	if !path.IsAbs(name) {
		candidates = nil
		for _, dir := range []string{s.target.Dir(), inspect.InitialVariable(process.PID, "PWD"), formerDir} {
			candidate := path.Join(dir, name)
			if path.IsAbs(candidate) && !slices.Contains(candidates, candidate) {
				candidates = append(candidates, candidate)
			}
		}
	}
	candidates = slices.DeleteFunc(candidates, func(file string) bool { return !stack.Exists(s.target, file) })
	if len(candidates) == 1 {
		return candidates[0]
	}
	main := process.File(scriptFD)
	if main != nil && (slices.Contains(candidates, main.Path) || strings.HasSuffix(main.Path, path.Join("/", name))) {
		return main.Path
	}
	// One folder can go by two names.
	if len(candidates) > 1 && !slices.ContainsFunc(candidates[1:], func(other string) bool {
		return s.content(other) != s.content(candidates[0])
	}) {
		return candidates[0]
	}
	return ""
}

func (s *scripts) content(file string) string {
	if file != s.lastFile {
		s.lastFile, s.lastContent = file, stack.Content(s.target, file, maxScript)
	}
	return s.lastContent
}
