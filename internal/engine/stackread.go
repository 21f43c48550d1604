package engine

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys"
)

// How long stacks may be read, counted from the limit or the cancel.
const (
	// safeRead leaves enough of the Margin for KILL and the envelope.
	safeRead = 160 * time.Millisecond
	// hastyRead is for a caller that has died.
	hastyRead = 80 * time.Millisecond
	// These come on top for Node, and are added to the caller's time as far as they are used.
	heapRead      = 250 * time.Millisecond
	inspectorRead = 1400 * time.Millisecond
	// handOver is how long a reader that is out of time gets to say what it has found.
	handOver = 10 * time.Millisecond
)

// stackRead is the reading of stacks between the fixing of an outcome and the first signal. It runs off the
// loop, which can abandon it at any moment.
type stackRead struct {
	// found is nil except in the state readingStacks.
	found chan reading
	// soFar stands in for its finding, if a loaded machine leaves it no time to hand that over.
	soFar   *atomic.Pointer[diagnose.Finding]
	abandon context.CancelFunc
	then    ending
	// extra is the most that it may add to the caller's time.
	extra time.Duration
}

// reading is what stacks have shown, and how more may be learnt.
type reading struct {
	finding diagnose.Finding
	inquiry *inquiry
}

// readStacksThenEnd ends a tree that is running, after reading its stacks if that is wanted and there is time.
func (r *Run) readStacksThenEnd(seen *observation, then ending) {
	work := r.effortBefore(then)
	if seen != nil {
		// A tree that takes long to list takes long to end, and needs more of the margin for that.
		r.finding, work.until = seen.finding, work.until.Add(-min(seen.cost, safeRead/2))
	}
	extra := work.inspector
	if r.cancel.Reason != CallerDied {
		work.until, extra = work.until.Add(heapTime(seen)), extra+heapTime(seen)
	}
	if r.readsStacks(seen) && r.finding.PID != 0 {
		r.finding.Reason = cmp.Or(r.finding.Reason, "no line: there was no time to read the stacks")
	}
	if !r.readsStacks(seen) || time.Until(work.until) <= 0 {
		r.terminate(then)
		return
	}
	ctx, abandon := context.WithCancel(context.Background())
	found := make(chan reading, 1)
	work.soFar = new(atomic.Pointer[diagnose.Finding])
	r.transition(readingStacks)
	r.stackRead, r.wake = stackRead{found, work.soFar, abandon, then, extra}, work.until.Add(work.inspector+handOver)
	r.announceEnd(time.Now().Add(extra + then.grace))
	go func() { found <- r.diagnoseWithStacks(ctx, seen.withCalls(ctx, work.until), work) }()
}

func (r *Run) effortBefore(then ending) effort {
	if r.cancel.Reason == CallerDied {
		return effort{until: then.since.Add(hastyRead), disturbs: true}
	}
	// Whoever asks for KILL at once does not want to wait for a second opinion.
	work := effort{
		until: then.since.Add(safeRead), disturbs: true, repeats: then.signal != sys.Kill, inquires: r.mayInquire(then),
	}
	if r.spec.Stacks == StacksAll {
		work.inspector = inspectorRead
	}
	return work
}

// endStackRead sends the first signal if the reading of stacks has been holding that back.
func (r *Run) endStackRead() {
	if r.state != readingStacks {
		return
	}
	over := r.stackRead
	r.stackRead = stackRead{}
	over.abandon()
	if soFar := over.soFar.Load(); soFar != nil {
		r.finding = *soFar
	}
	over.then.since = over.then.since.Add(min(max(time.Since(over.then.since)-handOver, 0), over.extra))
	r.terminate(over.then)
	r.treeChanged()
}
