package stack

import (
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Traits is what a reader's package knows of its runtime's processes without reading their stacks. That
// also serves where no memory can be read. Each function is asked about processes of any runtime, and may be nil.
type Traits struct {
	// Housekeeping recognises a thread that the runtime keeps ticking whatever the program does.
	Housekeeping func(*inspect.Process, *inspect.Thread) bool
	// Runner recognises a test runner, or a worker of one, by its name and command line.
	Runner func(*inspect.Process) bool
	// HostsTests recognises the name of an interpreter in which a test runner may be running.
	HostsTests func(name string) bool
	// MaskedDeadlock says why threads with these timed waits may be deadlocked rather than asleep, or returns "".
	MaskedDeadlock func(p *inspect.Process, timed []inspect.Thread) (reason string)
}

// SplitCommand returns an interpreter's own options, and the file or module that it runs. The words after that
// are the program's.
func SplitCommand(p *inspect.Process) (options []string, script string) {
	for _, word := range p.Arguments[min(1, len(p.Arguments)):] {
		if word != "" && !strings.HasPrefix(word, "-") {
			return options, word
		}
		options = append(options, word)
	}
	return options, ""
}

// NamesRunner reports whether a script is a test file, or one of the given programs.
func NamesRunner(script string, programs ...string) bool {
	name := path.Base(script)
	program, _, _ := strings.Cut(name, ".")
	return slices.Contains(programs, program) || text.ContainsAny(name, ".test.", ".spec.")
}

// HasPrefix reports whether a name starts with any of the prefixes.
func HasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
