package native

import (
	"context"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// ReadRest takes any program. The system calls of machine code show all its timers. One of
// them does not count: after a minute, Rust's test runner only says that a test is slow.
func ReadRest(ctx context.Context, target stack.Target) (rest stack.Rest, err error) {
	process := target.Process()
	// These catch ALRM only to pass it on or to clean up, and set no alarm while they wait for a child.
	if name := stack.ProgramName(target); (name == "uv" || name == "bash") && !slices.ContainsFunc(process.Threads, readsOrSleeps) {
		rest.Routine = func(sig sys.Signal) bool { return sig.Name() == "ALRM" }
	}
	if !isCargoTest(process) || len(process.Threads) < 2 || !process.Threads[0].Timed {
		return rest, nil
	}
	dump, err := Read(ctx, target)
	if err != nil {
		return rest, err
	}
	for _, t := range dump.Threads {
		if t.Role == stack.RunsRunner && !stack.HasOwn(t.Frames) {
			rest.Managed = append(rest.Managed, t.ID)
		}
	}
	return rest, nil
}

func readsOrSleeps(t inspect.Thread) bool { return t.Call == inspect.CallRead || t.Timed }
