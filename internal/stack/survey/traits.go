package survey

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/java"
	"github.com/timebox/timebox/internal/stack/native"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/php"
	"github.com/timebox/timebox/internal/stack/python"
	"github.com/timebox/timebox/internal/stack/ruby"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// traits has a row for each runtime of which something is known without its stacks.
var traits = []*stack.Traits{
	&python.Traits, &ruby.Traits, &php.Traits, &java.Traits, &node.Traits, &golang.Traits, &native.Traits,
}

// IsHousekeeping reports whether a thread is one that some runtime keeps ticking whatever the program does.
func IsHousekeeping(p *inspect.Process, t *inspect.Thread) bool {
	return slices.ContainsFunc(traits, func(r *stack.Traits) bool {
		return r.Housekeeping != nil && r.Housekeeping(p, t)
	})
}

// IsRunner reports whether a process is a test runner, or a worker of one, by its name and command line.
func IsRunner(p *inspect.Process) bool {
	return slices.ContainsFunc(traits, func(r *stack.Traits) bool { return r.Runner != nil && r.Runner(p) })
}

// HostsTests reports whether a name is that of an interpreter in which a test runner may be running.
func HostsTests(name string) bool {
	return slices.ContainsFunc(traits, func(r *stack.Traits) bool { return r.HostsTests != nil && r.HostsTests(name) })
}

// MaskedDeadlock says why threads with these timed waits may be deadlocked rather than asleep, or returns "".
func MaskedDeadlock(p *inspect.Process, timed []inspect.Thread) (reason string) {
	for _, r := range traits {
		if reason == "" && r.MaskedDeadlock != nil {
			reason = r.MaskedDeadlock(p, timed)
		}
	}
	return reason
}
