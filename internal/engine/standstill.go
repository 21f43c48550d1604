package engine

import (
	"context"
	"time"

	"github.com/timebox/timebox/internal/standstill"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/units"
)

const (
	// firstLook is how long a run must have been quiet, and secondLook how much later a proof is repeated.
	firstLook, secondLook = 1500 * time.Millisecond, 500 * time.Millisecond
	// longestLook also keeps looks away from the samples before the limit.
	longestLook = time.Second
	// Looks take at most one part in lookShare of the run's time, beyond a first allowance.
	lookShare, lookAllowance = 400, 150 * time.Millisecond
)

// looks is the watcher's record of its tries to prove that a test run stands still.
type looks struct {
	// last is when the latest ended, and spent how long all have taken.
	last  time.Time
	spent time.Duration
	// proofs counts those in a row that have found no obstacle, and spoilt all during which a thread has run, as
	// it does for a reporter's clock. again means that the next follows at once.
	proofs, spoilt int
	again          bool
	// abandoned gets the outcome of the latest, if that was given up on.
	abandoned chan standstill.Obstacle
}

// nextLook fires once the tree's threads have rested for a while. If they keep waking with no sign of work, it fires each
// time that the quiet has doubled. It is nil if a look could show nothing new.
func (w *watcher) nextLook() <-chan time.Time {
	r, l := w.run, &w.looks
	woke := r.started.Add(w.history.LastWoken())
	if !inspect.SeesWakers || !r.spec.EndsAtStandstill || !l.again && (!w.history.AtRest() || !woke.After(l.last) && l.abandoned == nil) {
		return nil
	}
	quietSince := later(r.started.Add(w.history.LastActive()), r.output.silentSince())
	at := later(quietSince.Add(firstLook), l.last.Add(l.last.Sub(quietSince)))
	if woke.After(l.last) {
		at = earlier(at, later(woke, quietSince).Add(firstLook))
	}
	if at = later(at, r.started.Add(lookShare*(l.spent-lookAllowance))); l.again {
		at = l.last.Add(secondLook)
	}
	if due, pending := r.nextLimit(); pending && due.at.Sub(later(at, time.Now())) < 2*longestLook {
		return nil
	}
	return time.After(time.Until(at))
}

// look reports whether the run is proved, twice in a row, to stand still.
func (w *watcher) look() bool {
	const enough, maxSpoilt = 2, 3
	spent, l := startMeter(), &w.looks
	// Output may have come since the look was planned.
	if time.Since(w.run.output.silentSince()) < firstLook {
		l.proofs, l.again = 0, false
		return false
	}
	w.sample(inspect.Deep)
	switch w.findObstacle() {
	case standstill.None:
		l.proofs, l.again = l.proofs+1, true
	case standstill.Ran:
		l.spoilt++
		l.proofs, l.again = 0, l.spoilt%maxSpoilt != 0
	default:
		l.proofs, l.again = 0, false
	}
	l.last, l.spent = time.Now(), l.spent+spent()
	return l.proofs == enough
}

// findObstacle gives up on a look that the kernel keeps waiting, and starts no other before that one has ended.
func (w *watcher) findObstacle() standstill.Obstacle {
	if l := &w.looks; l.abandoned != nil && len(l.abandoned) == 0 {
		return standstill.Hidden
	}
	tree := standstill.Tree{
		Limit: w.run.spec.Timeout, Summarised: w.history.Summarised(), Snapshot: w.history.Latest(),
		Again: func() inspect.Snapshot { return w.take(inspect.Activity).Snapshot },
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestLook)
	defer cancel()
	outcome := make(chan standstill.Obstacle, 1)
	go func() { outcome <- tree.Look(ctx) }()
	select {
	case obstacle := <-outcome:
		w.looks.abandoned = nil
		return obstacle
	case <-ctx.Done():
	case <-w.stop:
	}
	w.looks.abandoned = outcome
	return standstill.Hidden
}

func (r *Run) describeStandstill() string {
	early := "ended early, after " + units.Rough(r.fired.at.Sub(r.host.Began)) + ", since nothing in it could "
	if r.spec.Timeout == 0 {
		return early + "ever wake"
	}
	return early + "wake within the limit of " + units.Format(r.spec.Timeout)
}
