package engine

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// nextConnectionSample fires often in the last part of the stall limit, where a loop of brief requests would
// otherwise pass between the samples. It is nil at other times.
func (w *watcher) nextConnectionSample() <-chan time.Time {
	own, pending := w.ownLimit()
	if !pending || own.code != envelope.Stalled || time.Until(own.at) > min(own.length*3/4, 3*time.Second) {
		return nil
	}
	return time.After(max(5*time.Millisecond, 10*w.cost))
}

// period is the time between routine samples, or 0 for none.
func (w *watcher) period() time.Duration {
	// Sampling takes at most this share of a core, unless a limit needs more.
	const share = 500
	period := max(time.Second, share*w.load)
	needed := !w.run.spec.Mode.IsJob()
	for _, d := range []time.Duration{w.run.spec.ConnectTimeout, w.run.spec.StallTimeout} {
		if d > 0 {
			period, needed = min(period, max(d/5, 50*time.Millisecond, min(d/2, 20*w.cost))), true
		}
	}
	if !needed {
		return 0
	}
	return period
}

// nextSample plans the routine samples, one for each limit of our own, and a few before the
// clock's next limit so that the diagnosis is ready when that falls.
func (w *watcher) nextSample() (next time.Time, ok bool) {
	consider := func(at time.Time) {
		if at.After(w.lastAt) && (!ok || at.Before(next)) {
			next, ok = at, true
		}
	}
	if period := w.period(); period > 0 {
		consider(w.lastAt.Add(period + w.cost))
		consider(w.run.started.Add(150 * time.Millisecond)) // Most connects begin at once, and this dates them.
	}
	if own, pending := w.ownLimit(); pending {
		consider(own.at)
	}
	if due, pending := w.run.nextLimit(); pending {
		final := due.at.Add(-2*w.cost - 4*time.Millisecond)
		consider(final)
		for _, ahead := range []time.Duration{1000, 500, 230, 110} {
			ahead *= time.Millisecond
			if at := final.Add(-ahead); ahead > w.cost && at.Sub(w.lastAt) > 30*time.Millisecond {
				consider(at)
			}
		}
		if !ok && due.code == envelope.IdleTimeout {
			// Output may yet move the limit, and nothing else would wake us.
			consider(w.lastAt.Add(due.length / 2))
		}
	}
	return next, ok
}

// ownLimit returns the earlier of the limits that only sampling can see.
func (w *watcher) ownLimit() (earliest limit, ok bool) {
	spec, started := &w.run.spec, w.run.started
	if spec.StallTimeout > 0 {
		earliest, ok = limit{
			envelope.Stalled,
			spec.StallTimeout,
			started.Add(w.history.LastActive() + spec.StallTimeout),
		}, true
	}
	if since, connecting := w.history.Connecting(); connecting && spec.ConnectTimeout > 0 {
		if at := started.Add(since + spec.ConnectTimeout); !ok || !at.After(earliest.at) {
			earliest, ok = limit{envelope.ConnectTimeout, spec.ConnectTimeout, at}, true
		}
	}
	return earliest, ok
}

func (w *watcher) depth() inspect.Depth {
	soon := time.Now().Add(300*time.Millisecond + 4*w.cost)
	if due, ok := w.run.nextLimit(); ok && due.at.Before(soon) {
		return inspect.Deep
	}
	if own, ok := w.ownLimit(); ok && time.Until(own.at) <= 0 {
		return inspect.Deep
	}
	return inspect.Activity
}
