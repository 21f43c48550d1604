package jobclient

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/reach"
	"github.com/timebox/timebox/internal/report"
)

// Readiness is what must hold before a job counts as started.
type Readiness struct {
	Pattern *capture.Matcher
	Port    int
	URL     *reach.Target
	Command string
	// Start means that the command itself may have to wait for its start.
	Start bool
}

// Wanted reports whether there is any condition.
func (r Readiness) Wanted() bool { return r != Readiness{} }

// awaitReadinessPatiently releases the job in the end. If the call's timeout ends first, the wait goes on without it.
func (w *waiter) awaitReadinessPatiently(ready Readiness, spec *engine.Spec) Outcome {
	onlooker := &waiter{Client: w.Client, Waiting: Waiting{Limit: w.Timeout}, record: w.record}
	done := make(chan Outcome, 1)
	go func() {
		outcome := w.awaitReadiness(ready, spec)
		if w.watchesStart && outcome.Report.Envelope.Error == nil {
			outcome = w.watchStart()
		}
		w.launch.Release()
		done <- outcome
	}()
	if onlooker.Limit == 0 {
		return <-done
	}
	select {
	case outcome := <-done:
		return outcome
	case <-time.After(time.Until(onlooker.Began.Add(onlooker.Limit))):
	}
	w.launch.MakeKnown()
	onlooker.Signals = nil
	end := onlooker.begin(onlooker.Limit)
	defer end()
	r := onlooker.stillRunning()
	r.Envelope.Error.Suggestion = onlooker.Format.Caller.Say("It is not ready yet. Do not start it again: `timebox proc status " +
		onlooker.record.ID + "` shows the state running once it is, and failed if --ready-timeout passes first.")
	return Outcome{Report: r}
}

// awaitReadiness only looks for the conditions. The supervisor keeps the time, so that it can diagnose
// a job before it ends it.
func (w *waiter) awaitReadiness(ready Readiness, spec *engine.Spec) Outcome {
	end := w.begin(min(spec.ReadyTimeout, cmp.Or(spec.Timeout, spec.ReadyTimeout)))
	defer end()
	ctx, cancel := context.WithCancel(w.searching)
	probe := &probe{Readiness: ready, spec: spec, launch: w.launch, caller: w.Format.Caller}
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
	if how == jobEnded && probe.hasStarted() {
		probe.lastTryOfURL(w.searching)
	}
	if how == satisfied {
		inTime := w.launch.Ready()
		if inTime {
			w.refresh()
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
	case failure != nil && w.record.PID == 0:
		// It never started, and its result says what it waited for.
	case failure == nil && unmet == "":
		*r = started(w.record, envelope.StateStopped)
	case failure == nil:
		r.Fail(report.Problemf(envelope.NotReady,
			"job %q exited with status 0 before it was ready; %s", w.record.ID, unmet).
			Suggest(earlyExitAdvice(spec)))
		r.Envelope.Meta.ExitCode = cmp.Or(spec.TimeoutExitCode, r.Envelope.Meta.ExitCode)
	case failure.Code == envelope.NotReady && unmet != "":
		addUnmet(failure, unmet, w.Format.Caller)
	}
	if failure := r.Envelope.Error; failure != nil && failure.Code == envelope.NotReady {
		probe.explainOutsider(failure)
	}
	probe.warn(r)
	if ready.Pattern != nil && ready.Pattern.Abandoned() {
		warnOfAbandonment(r)
	}
	return outcome
}

// addUnmet leaves a place at the end of the message.
func addUnmet(failure *envelope.Error, unmet string, caller option.Dialect) {
	diagnosis := cmp.Or(failure.Diagnosis, &envelope.Diagnosis{})
	if diagnosis.Location != "" {
		failure.Message = strings.Replace(failure.Message, ": ", ": "+unmet+"; ", 1)
	} else {
		failure.Message += "; " + unmet
	}
	if diagnosis.Kind != envelope.KindWatching {
		failure.Suggestion += caller.Say(" Check the readiness options against the output, or raise --ready-timeout.")
	}
}

func earlyExitAdvice(spec *engine.Spec) string {
	const elsewhere = "If its server runs elsewhere, as in a container, run it in the foreground and then wait with --wait-for."
	if spec.HoldStdin {
		return spec.Caller.Say(elsewhere)
	}
	return spec.Caller.Say("If it quits when its stdin ends, as some watchers and dev servers do, add --hold-stdin. " + elsewhere)
}
