package native

import (
	"context"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// ReadRest takes any program, since the system calls of machine code show all its timers. It knows a few that do not
// count.
func ReadRest(ctx context.Context, target stack.Target) (rest stack.Rest, err error) {
	process, isAlarm := target.Process(), func(sig sys.Signal) bool { return sig.Name() == "ALRM" }
	switch name := stack.ProgramName(target); {
	case name == "bash" && len(process.Threads) == 1 && process.Threads[0].Call == inspect.CallChild:
		// With a trap on EXIT it catches ALRM, only to clean up.
		rest.Routine = isAlarm
	case name == "uv":
		// It passes ALRM on, and lets its idle threads end after a while.
		rest.Routine = isAlarm
		for _, t := range process.Threads {
			if t.Call == inspect.CallFutex {
				rest.Managed = append(rest.Managed, t.ID)
			}
		}
	case isCargoTest(process) && len(process.Threads) > 1 && process.Threads[0].Timed:
		rest.Managed, err = rustRunners(ctx, target)
	}
	return rest, err
}

// rustRunners returns the thread of Rust's test runner. After a minute, that only says that a test is slow.
func rustRunners(ctx context.Context, target stack.Target) (threads []int, err error) {
	dump, err := Read(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, t := range dump.Threads {
		if t.Role == stack.RunsRunner && !stack.HasOwn(t.Frames) {
			threads = append(threads, t.ID)
		}
	}
	return threads, nil
}
