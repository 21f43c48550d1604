package stack

import (
	"context"
	"time"
)

// Poll calls done until it reports true, and fails if the context ends first.
func Poll(ctx context.Context, done func() bool) error {
	const shortest, longest = time.Millisecond, 8 * time.Millisecond
	for pause := shortest; !done(); pause = min(pause+shortest, longest) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil
}

// Errand runs work that must outlive its caller, such as cleaning up after a signal that a process handles
// late. The caller waits only while its context lasts; the work goes on for up to ten seconds.
func Errand[T any](ctx context.Context, work func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	finished := make(chan outcome, 1)
	go func() {
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		result, err := work(lasting)
		finished <- outcome{result, err}
	}()
	select {
	case o := <-finished:
		return o.result, o.err
	case <-ctx.Done():
		var nothing T
		return nothing, context.Cause(ctx)
	}
}
