package native

import (
	"context"

	"github.com/timebox/timebox/internal/stack"
)

// ReadRest takes any program. The system calls of machine code show all its timers. One of
// them does not count: after a minute, Rust's test runner only says that a test is slow.
func ReadRest(ctx context.Context, target stack.Target) (rest stack.Rest, err error) {
	process := target.Process()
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
