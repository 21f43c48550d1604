package golang

import (
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Traits knows the programs that "go test" builds.
var Traits = stack.Traits{Runner: isTestProgram, MaskedDeadlock: maskedDeadlock}

func isTestProgram(p *inspect.Process) bool { return strings.HasSuffix(p.Name, ".test") }

// maskedDeadlock knows the timer of go test's own limit, which keeps the runtime from reporting a deadlock.
func maskedDeadlock(p *inspect.Process, timed []inspect.Thread) string {
	if isTestProgram(p) &&
		slices.ContainsFunc(timed, func(t inspect.Thread) bool { return t.Timeout > 5*time.Minute }) {
		return "its goroutines are all blocked or asleep; go test with a shorter -timeout prints their stacks"
	}
	return ""
}
