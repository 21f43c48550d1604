package engine

import (
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// drain collects the last output, on a goroutine of its own, since patterns and readers may be slow.
func (r *Run) drain() {
	r.transition(draining)
	exit, _ := r.tree.Exit()
	r.terminal.Release(r.forced() || exit.Signal != 0)
	r.planDrain()
	r.collected = make(chan collected, 1)
	for _, p := range r.pumps {
		p.source.Finish()
	}
	due := r.due
	if r.spec.Mode.IsJob() {
		due = time.Time{} // Its result goes to a record, and whoever waits for that has a limit of their own.
	}
	go func() {
		for _, p := range r.pumps {
			<-p.finished
		}
		r.escapees = r.findEscapees()
		if r.pipeline != nil {
			r.failedStage = sys.Promptly(r.pipeline.Failed, "")
		}
		finding := r.inquiry.finding(r.output.hurry)
		output := r.output.collectBy(due, r.spec.Budget)
		output.finding = finding
		r.collected <- output
	}()
}

// planDrain gives the output less than half of the time that is left, since the envelope may have the
// same slow reader. After a normal exit that time begins at the overall limit, if there is one.
func (r *Run) planDrain() {
	const minTime, maxTime = 30 * time.Millisecond, time.Second
	from := time.Now()
	switch {
	case r.forced():
		r.due = later(r.due, from.Add(Margin/4))
	case r.spec.Timeout > 0:
		from = later(from, r.host.Began.Add(r.spec.Timeout))
		r.due = from.Add(r.spec.Grace(r.spec.Timeout) + Margin)
	default:
		r.due = time.Time{}
		return
	}
	r.wake = from.Add(min(max(r.due.Sub(from)*2/5, minTime), maxTime))
}

func (r *Run) drainTimedOut() {
	r.wake = time.Time{}
	closeOnce(r.output.hurry)
	if r.forced() || !r.host.CopyAll {
		for _, p := range r.pumps {
			closeOnce(p.abandon)
		}
	}
}

func closeOnce(c chan struct{}) {
	if !isClosed(c) {
		close(c)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
