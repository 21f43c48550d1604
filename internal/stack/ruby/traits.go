package ruby

import (
	"path"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Traits knows rspec, and the files and the loader by which minitest is run.
var Traits = stack.Traits{Runner: isRunner, HostsTests: hostsTests}

func hostsTests(name string) bool { return stack.HasPrefix(name, "ruby", "rspec", "bundle") }

func isRunner(p *inspect.Process) bool {
	if !hostsTests(p.Name) || len(p.Arguments) == 0 {
		return false
	}
	// Bundler writes the command that it has loaded over its arguments.
	title, _, _ := strings.Cut(p.Arguments[0], " ")
	_, script := stack.SplitCommand(p)
	name, isSource := strings.CutSuffix(path.Base(script), ".rb")
	isTest := isSource &&
		(strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test") || strings.HasSuffix(name, "_spec"))
	return isTest || path.Base(title) == "rspec" || stack.NamesRunner(script, "rspec", "rake_test_loader")
}
