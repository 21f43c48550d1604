package php

import (
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Traits knows PHPUnit.
var Traits = stack.Traits{Runner: isRunner, HostsTests: hostsTests}

func hostsTests(name string) bool { return stack.HasPrefix(name, "php") }

func isRunner(p *inspect.Process) bool {
	_, script := stack.SplitCommand(p)
	return hostsTests(p.Name) && stack.NamesRunner(script, "phpunit")
}
