package jobclient

import (
	"cmp"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Start starts a job. One in the background is waited for until it is ready, and any other as waiting says.
func (c Client) Start(request supervisor.Request, ready Readiness, waiting Waiting) (Outcome, error) {
	// A server's jobs live as long as it does, wherever that is.
	request.Sandboxed = !request.Relay && inspect.InFleetingSandbox()
	launch, err := supervisor.StartJob(request)
	if err != nil {
		return Outcome{}, err
	}
	w := &waiter{Client: c, Waiting: waiting, record: launch.Record, launch: launch}
	w.watchesStart = request.Relay && ready == Readiness{Start: ready.Start}
	ready.Start = ready.Start || launch.Record.PID == 0 // Its files may be slow to answer.
	var outcome Outcome
	switch {
	case request.Spec.Mode != engine.Background:
		outcome = w.wait()
		launch.Release()
	case ready.Wanted():
		outcome = w.awaitReadinessPatiently(ready, &request.Spec)
	default:
		outcome = w.watchStart()
		launch.Release()
	}
	r := &outcome.Report
	c.noteEarlierLeftovers(r, launch.Record.ID)
	state := r.Envelope.Data.State
	if request.Sandboxed && state != envelope.StateStopped && state != envelope.StateFailed {
		r.Warn(envelope.WarnSandboxed,
			"this call runs in a sandbox that ends all its processes when it ends, and so the job too. "+
				sandboxAdvice, nil)
	}
	return outcome, nil
}

// watchStart reports a job that has just started. Over MCP a job is what a caller gets who names no mode,
// so there it is watched for a moment, and one that ends meanwhile gives its result.
func (w *waiter) watchStart() Outcome {
	const moment = 500 * time.Millisecond
	if w.watchesStart {
		limit := time.Since(w.Began) + moment
		end := w.begin(min(limit, cmp.Or(w.Timeout, limit)))
		defer end()
		for w.record.Live && w.searching.Err() == nil {
			time.Sleep(10 * time.Millisecond)
			w.refresh()
		}
		if !w.record.Live {
			return w.final()
		}
	}
	return Outcome{Report: started(w.record, envelope.StateRunning)}
}

func started(record *jobstore.Record, state envelope.State) report.Report {
	r := report.Success(&envelope.Data{Process: envelope.Process{ID: record.ID, State: state, PID: new(record.PID)}})
	r.Envelope.Meta.TimeoutMS = record.TimeoutMS
	return r
}
