package engine

import (
	"context"
	"time"

	"github.com/timebox/timebox/internal/standstill"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/units"
)

const (
	// minQuiet is how long a run must have been quiet before a proof is tried, and repeatAfter the pause before a
	// proof is tried again to confirm it.
	minQuiet, repeatAfter = 1500 * time.Millisecond, 500 * time.Millisecond
	// proofTimeout bounds one try. None starts within twice that of the limit, whose own samples must not be delayed.
	proofTimeout = time.Second
	// Beyond freeProofTime, all tries together take at most one part in proofShare of the run's time.
	proofShare, freeProofTime = 400, 150 * time.Millisecond
)

// proofTries is the watcher's record of its tries to prove that a test run stands still.
type proofTries struct {
	// last is when the latest ended, and spent how long all have taken.
	last  time.Time
	spent time.Duration
	// passed counts the tries in a row that have found no obstacle.
	passed int
	// spoilt counts all tries during which a thread has run, as one does for a reporter's clock.
	spoilt int
	// again means that the next try follows after repeatAfter.
	again bool
	// abandoned gets the outcome of the latest, if that was given up on.
	abandoned chan standstill.Obstacle
}

// nextProof fires once the tree's threads have rested for a while. If they keep waking with no sign of work, it fires
// each time that the quiet has doubled. It is nil if a try could show nothing new.
func (w *watcher) nextProof() <-chan time.Time {
	r, tries := w.run, &w.proof
	if !inspect.SeesWakers || !r.spec.EndsAtStandstill {
		return nil
	}
	woke := r.started.Add(w.history.LastWoken())
	mayDiffer := woke.After(tries.last) || tries.abandoned != nil
	if worthTrying := w.history.AtRest() && mayDiffer; !worthTrying && !tries.again {
		return nil
	}
	quietSince := later(r.started.Add(w.history.LastActive()), r.output.silentSince())
	at := later(quietSince.Add(minQuiet), tries.last.Add(tries.last.Sub(quietSince)))
	if woke.After(tries.last) {
		at = earlier(at, later(woke, quietSince).Add(minQuiet))
	}
	at = later(at, r.started.Add(proofShare*(tries.spent-freeProofTime)))
	if tries.again {
		at = tries.last.Add(repeatAfter)
	}
	if due, pending := r.nextLimit(); pending && due.at.Sub(later(at, time.Now())) < 2*proofTimeout {
		return nil
	}
	return time.After(time.Until(at))
}

// tryProof reports whether the run is proved, twice in a row, to stand still.
func (w *watcher) tryProof() bool {
	const enough, maxSpoilt = 2, 3
	spent, tries := startMeter(), &w.proof
	// Output may have come since the try was planned.
	if time.Since(w.run.output.silentSince()) < minQuiet {
		tries.passed, tries.again = 0, false
		return false
	}
	w.sample(inspect.Deep)
	switch w.findObstacle() {
	case standstill.None:
		tries.passed, tries.again = tries.passed+1, true
	case standstill.Ran:
		tries.spoilt++
		tries.passed, tries.again = 0, tries.spoilt%maxSpoilt != 0
	default:
		tries.passed, tries.again = 0, false
	}
	tries.last, tries.spent = time.Now(), tries.spent+spent()
	return tries.passed == enough
}

// findObstacle gives up on a try that the kernel keeps waiting, and starts no other before that one has ended.
func (w *watcher) findObstacle() standstill.Obstacle {
	if abandoned := w.proof.abandoned; abandoned != nil && len(abandoned) == 0 {
		return standstill.Hidden
	}
	tree := standstill.Tree{
		Limit: w.run.spec.Timeout, Summarised: w.history.Summarised(), Snapshot: w.history.Latest(),
		Again: func() inspect.Snapshot { return w.take(inspect.Activity).Snapshot },
	}
	ctx, cancel := context.WithTimeout(context.Background(), proofTimeout)
	defer cancel()
	outcome := make(chan standstill.Obstacle, 1)
	go func() { outcome <- tree.FindObstacle(ctx) }()
	select {
	case obstacle := <-outcome:
		w.proof.abandoned = nil
		return obstacle
	case <-ctx.Done():
	case <-w.stop:
	}
	w.proof.abandoned = outcome
	return standstill.Hidden
}

func (r *Run) describeStandstill() string {
	early := "ended early, after " + units.Rough(r.fired.at.Sub(r.host.Began)) + ", since nothing in it could "
	if r.spec.Timeout == 0 {
		return early + "ever wake"
	}
	return early + "wake within the limit of " + units.Format(r.spec.Timeout)
}
