package jobclient

import (
	"cmp"
	"context"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/report"
)

// Readiness is what must hold before a job counts as started.
type Readiness struct {
	Pattern *capture.Matcher
	Port    int
	Command string
}

// Wanted reports whether there is any condition.
func (r Readiness) Wanted() bool { return r != Readiness{} }

// awaitReadiness only looks for the conditions. The supervisor keeps the time, so that it can diagnose
// a job before it ends it.
func (w *waiter) awaitReadiness(ready Readiness, spec *engine.Spec) Outcome {
	end := w.begin(min(spec.ReadyTimeout, cmp.Or(spec.Timeout, spec.ReadyTimeout)))
	defer end()
	ctx, cancel := context.WithCancel(w.searching)
	probe := &probe{Readiness: ready, dir: spec.Dir, launch: w.launch, caller: w.Format.Caller}
	held, over := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(over)
		if probe.until(ctx) {
			close(held)
		}
	}()
	w.Pattern, w.ready = ready.Pattern, held
	how := w.await()
	cancel()
	<-over
	if how == satisfied {
		inTime := w.launch.Ready()
		if inTime {
			r := started(w.record, envelope.StateRunning)
			probe.warn(&r)
			if ready.Pattern != nil {
				w.markSearched(&r)
			}
			return Outcome{Report: r}
		}
		w.Pattern, w.ready = nil, nil
		w.await()
	}
	outcome := w.final()
	r := &outcome.Report
	unmet := probe.unmet(ready.Pattern != nil && w.matched == nil)
	switch failure := r.Envelope.Error; {
	case failure == nil && unmet == "":
		*r = started(w.record, envelope.StateStopped)
	case failure == nil:
		r.Fail(report.Problemf(envelope.NotReady, "job %q exited with status 0 before it was ready; %s", w.record.ID, unmet).
			Suggest("If it starts a daemon and exits, use its flag to stay in the foreground."))
		r.Envelope.Meta.ExitCode = cmp.Or(spec.TimeoutExitCode, r.Envelope.Meta.ExitCode)
	case failure.Code == envelope.NotReady && unmet != "":
		failure.Message += "; " + unmet
		failure.Suggestion += w.Format.Caller.Say(" Check the readiness options against the output, or raise --ready-timeout.")
	}
	probe.warn(r)
	if ready.Pattern != nil && ready.Pattern.Abandoned() {
		warnOfAbandonment(r)
	}
	return outcome
}
