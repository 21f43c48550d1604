package engine

import (
	"slices"
	"time"
)

const (
	// settleTime is how long other processes get to follow a command that has exited.
	settleTime = 30 * time.Millisecond
	// flushTime replaces it for one that holds the output. That may be a filter with the last lines, as after
	// "exec > >(tee log)", or a daemon, which must not hold the call up.
	flushTime = 250 * time.Millisecond
)

func (r *Run) beginSettling() {
	r.wake, r.flushBy = time.Now().Add(settleTime), time.Now().Add(flushTime)
	if r.spec.Timeout > 0 {
		// Only the grace may be spent beyond the limit, and not if it is needed for ending the leftovers.
		limit := r.host.Began.Add(r.spec.Timeout)
		if !r.endsLeftovers() {
			limit = limit.Add(r.spec.Grace(r.spec.Timeout))
		}
		r.flushBy = earlier(r.flushBy, limit)
	}
	if !r.outputHeld() {
		r.flushBy = time.Time{}
	}
}

func (r *Run) outputHeld() bool {
	return slices.ContainsFunc(r.pumps, func(p *pump) bool { return !isClosed(p.finished) })
}

func (r *Run) settled() {
	switch {
	case r.tree.Empty():
		r.drain()
	case time.Now().Before(r.flushBy):
		r.wake = earlier(r.flushBy, time.Now().Add(settleTime))
		if !r.outputHeld() {
			r.flushBy = time.Time{} // Its last holder gets this one more moment to exit.
		}
	case r.endsLeftovers():
		r.terminate(ending{r.spec.firstSignal(), r.graceFor(0), time.Now()})
	default:
		r.remains = r.listRemains(leftAlone)
		r.drain()
	}
}
