package native

import (
	"path"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Traits knows Cargo's test programs, and the housekeeping of libraries and runtimes that have no reader.
var Traits = stack.Traits{Housekeeping: isHousekeeping, Runner: isCargoTest}

// isHousekeeping leaves out the threads on which .NET runs the program's own tasks and timers.
func isHousekeeping(_ *inspect.Process, t *inspect.Thread) bool {
	return stack.HasPrefix(t.Name, ".NET ", "jemalloc") &&
		!stack.HasPrefix(t.Name, ".NET TP Worker", ".NET ThreadPool", ".NET Long Run", ".NET Timer")
}

// isCargoTest goes by the folder: Cargo keeps test programs in deps, and others one folder up.
func isCargoTest(p *inspect.Process) bool {
	return len(p.Arguments) > 0 && path.Base(path.Dir(p.Arguments[0])) == "deps"
}
