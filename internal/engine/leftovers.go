package engine

import (
	"context"
	"time"

	"github.com/timebox/timebox/internal/sys/proc"
)

// These methods look after what outlives a run. They wait for its result, and belong to one goroutine.

// FinishKilling goes on with a tree that was still dying when the result was due.
func (r *Run) FinishKilling() {
	if r.Wait().StillDying {
		_ = r.tree.Kill(time.Now().Add(proc.KillTime)) // Those that remain have been reported.
	}
}

// AwaitExits waits, until the context ends or for [proc.KillTime], for processes that are dead but for
// releasing their resources. That takes a while with much memory, and their ports and locks go last.
func (r *Run) AwaitExits(ctx context.Context) {
	<-r.done
	for until := time.Now().Add(proc.KillTime); ctx.Err() == nil && time.Now().Before(until) && !r.tree.Empty(); {
		time.Sleep(pollTime / 4)
	}
}

// AwaitLeftovers waits for the leftover processes to end, where it can see that. If end delivers a
// grace first, it ends them.
func (r *Run) AwaitLeftovers(end <-chan time.Duration) {
	<-r.done
	for r.tree.TellsWhenEmpty() && !r.tree.Empty() {
		select {
		case <-r.tree.Changed():
		case grace := <-end:
			_ = r.tree.End(grace, proc.KillTime) // The wait goes on for any that remain.
		}
	}
}

// OutputClosed is closed once no process holds the output open. Until then, what they write is
// dropped, so that they get no SIGPIPE.
func (r *Run) OutputClosed() <-chan struct{} {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for _, p := range r.pumps {
			<-p.closed
		}
	}()
	return closed
}

// Close stops reaping the tree's orphans.
func (r *Run) Close() {
	<-r.done
	r.tree.Close()
}
