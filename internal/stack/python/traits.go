package python

import (
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Traits knows pytest and unittest.
var Traits = stack.Traits{Runner: isRunner, HostsTests: hostsTests}

func hostsTests(name string) bool { return text.ContainsAny(name, "python", "Python", "pytest") }

func isRunner(p *inspect.Process) bool {
	_, script := stack.SplitCommand(p)
	return hostsTests(p.Name) && stack.NamesRunner(script, "pytest", "unittest")
}
