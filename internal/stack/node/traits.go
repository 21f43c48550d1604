package node

import (
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Traits knows V8's own thread, and the test runners of JavaScript.
var Traits = stack.Traits{Housekeeping: isHousekeeping, Runner: isRunner, HostsTests: hostsTests}

// IsProgram reports whether a program's name is Node's.
func IsProgram(name string) bool { return name == "node" || name == "nodejs" }

// IsCompiler recognises a process that stays beside a test runner only to compile for it.
func IsCompiler(p *inspect.Process) bool { return p.Name == "esbuild" }

// StandsBy recognises that, and the process that vitest keeps only to clean up after itself.
func StandsBy(p *inspect.Process) bool { return IsCompiler(p) || p.Name == "vitest-watchdog" }

// ReporterTicks recognises a runner whose reporter wakes the event loop about twice a second.
func ReporterTicks(p *inspect.Process) bool {
	return len(p.Arguments) > 1 && text.ContainsAny(path.Base(p.Arguments[1]), "jest", "vitest")
}

func isHousekeeping(p *inspect.Process, t *inspect.Thread) bool {
	return IsProgram(p.Name) && schedulesForV8(p, t)
}

// schedulesForV8 knows the thread that Node starts first. Its timers are those of the garbage collector.
func schedulesForV8(p *inspect.Process, t *inspect.Thread) bool {
	return len(p.Threads) > 1 && p.Threads[1].ID == t.ID && t.Call == inspect.CallPoll
}

func hostsTests(name string) bool {
	return text.ContainsAny(name, "node", "jest", "vitest", "mocha", "bun", "deno")
}

func isRunner(p *inspect.Process) bool {
	if !hostsTests(p.Name) || len(p.Arguments) == 0 {
		return false
	}
	options, script := stack.SplitCommand(p)
	return slices.Contains(options, "--test") || strings.Contains(p.Arguments[0], "(vitest") ||
		stack.NamesRunner(script, "jest", "vitest", "mocha", "_mocha", "ava", "tap") ||
		text.ContainsAny(script, "/jest-worker/", "/vitest/dist/", "/tinypool/")
}

// isJestWorker recognises a process that runs nothing of the user's outside a test or a hook.
func isJestWorker(p *inspect.Process) bool {
	_, script := stack.SplitCommand(p)
	return strings.Contains(script, "/jest-worker/")
}
