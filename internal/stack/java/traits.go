package java

import (
	"slices"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Traits knows HotSpot's own threads, and the JVMs in which Maven, Gradle and JUnit run tests.
var Traits = stack.Traits{Housekeeping: isHousekeeping, Runner: isRunner, MaskedDeadlock: maskedDeadlock}

// isHousekeeping goes by names as the kernel has them, cut to 15 bytes.
func isHousekeeping(_ *inspect.Process, t *inspect.Thread) bool {
	return stack.HasPrefix(t.Name, "VM ", "G1 ", "GC ", "C1 Compiler", "C2 Compiler", "Common-Cleaner", "Finalizer",
		"Reference Handl", "Service Thread", "Signal Dispatch", "Sweeper thread", "Monitor Deflati", "Notification Th",
		"Attach Listener")
}

func isRunner(p *inspect.Process) bool {
	return p.Name == "java" && slices.ContainsFunc(p.Arguments, func(word string) bool {
		return text.ContainsAny(word, "surefirebooter", "Gradle Test Executor", "org.junit.")
	})
}

// maskedDeadlock knows that a thread which waits for a monitor wakes in short steps to try again.
func maskedDeadlock(p *inspect.Process, timed []inspect.Thread) string {
	isJVM := slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool { return t.Name == "VM Thread" })
	sleeps := func(t inspect.Thread) bool { return t.Call != inspect.CallFutex || t.Timeout > time.Second }
	if isJVM && len(timed) >= 2 && !slices.ContainsFunc(timed, sleeps) {
		return "its threads are deadlocked on monitors or sleep in short steps; jstack tells which"
	}
	return ""
}
