package engine

import (
	"context"
	"time"

	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// observation is the result of a deep sample.
type observation struct {
	finding diagnose.Finding
	// history is what the finding was made from.
	history *diagnose.History
	ports   []int
	at      time.Time
	cost    time.Duration
}

// withCalls adds the calls that show only if each thread is stopped, for a tree that is about to be ended.
// It leaves half of the time for the stacks.
func (o *observation) withCalls(ctx context.Context, until time.Time) *observation {
	ctx, cancel := context.WithTimeout(ctx, time.Until(until)/2)
	defer cancel()
	snapshot, revealed := inspect.RevealCalls(ctx, o.history.Latest())
	if !revealed {
		return o
	}
	better := *o
	better.history = o.history.WithLatest(snapshot)
	better.finding = better.history.Diagnose()
	return &better
}

type question struct {
	// patient allows the time that it takes to tell work from waiting without earlier samples.
	patient bool
	answer  chan *observation
}

func (w *watcher) diagnose() *observation {
	return &observation{
		finding: w.history.Diagnose(),
		history: w.history.Clone(),
		ports:   w.history.Ports(),
		at:      time.Now(),
		cost:    w.cost,
	}
}

func (w *watcher) answer(patient bool) *observation {
	const step = 110 * time.Millisecond
	if now := time.Since(w.run.started); patient && !w.history.HasSampleBetween(now-1500*time.Millisecond, now-step) {
		for range 2 {
			w.sample(inspect.Activity)
			time.Sleep(step)
		}
	}
	w.sample(inspect.Deep)
	return w.latest.Load()
}

// observe returns an observation no older than fresh if it can get one within timeout,
// else the latest if that is still of use, else nil.
func (w *watcher) observe(fresh, timeout time.Duration) *observation {
	latest := w.latest.Load()
	if latest != nil && time.Since(latest.at) <= fresh+2*latest.cost {
		return latest
	}
	q := question{patient: timeout > 300*time.Millisecond, answer: make(chan *observation, 1)}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for asked := w.asked; ; {
		select {
		case asked <- q:
			asked = nil
			continue
		case answer := <-q.answer:
			return answer
		case <-timer.C:
		case <-w.stop:
		}
		latest = w.latest.Load()
		if latest != nil && time.Since(latest.at) < 2*time.Second+4*latest.cost {
			return latest
		}
		return nil
	}
}
