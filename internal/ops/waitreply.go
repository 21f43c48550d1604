package ops

import (
	"encoding/json"
	"reflect"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/units"
)

// This file makes the reply for each way in which a wait can end.

// look asks a live job's supervisor what the job is doing.
func look(record *jobstore.Record, request jobstore.Request) (view engine.View, ok bool) {
	patience := 2 * time.Second
	if request == jobstore.Glance {
		patience = 200 * time.Millisecond
	}
	ok = json.Unmarshal(record.Ask(request, patience), &view) == nil && view.Report.Envelope.Error != nil
	return view, ok
}

func (w *waiter) matchReply() Reply {
	if fresh, err := w.record.Reload(); err == nil {
		w.record = fresh
	}
	r := report.Success(&envelope.Data{Process: brief(w.record)})
	r.Output = &excerpt.Excerpt{Head: w.matched}
	r.Envelope.Meta.TimeoutMS = units.Milliseconds(w.limit)
	return Reply{Report: r}
}

// brief is a job's description for the envelope of a run, which never repeats the command line.
func brief(record *jobstore.Record) envelope.Process {
	p := record.Process()
	p.Command, p.Dir, p.StartedAt = "", "", ""
	return p
}

func (w *waiter) stillRunning() report.Report {
	if fresh, err := w.record.Reload(); err == nil {
		w.record = fresh
	}
	token := w.record.Token()
	problem := report.Problemf(envelope.StillRunning, "job %q is still running after %s", w.record.ID, units.Format(w.limit)).
		Suggest("Do not start it again. Wait with `timebox --resume " + token + "`, or end it with `timebox proc stop " + w.record.ID + "`.")
	r := report.Unfinished(problem)
	view, answered := look(w.record, jobstore.Glance)
	if answered {
		r = view.Report
		failure := r.Envelope.Error
		failure.Message, failure.Suggestion, failure.Diagnosis = problem.Message+": "+view.Doing, problem.Suggestion, &view.Diagnosis
	}
	r.Envelope.Data.Process, r.Envelope.ResumeToken = brief(w.record), token
	r.Envelope.Meta.TimeoutMS = units.Milliseconds(w.limit)
	w.present(&r, answered)
	return r
}

// final returns the result of a job that no longer lives.
func (w *waiter) final() Reply {
	record, err := w.record.Reload()
	if err != nil {
		return Reply{Report: report.Unfinished(report.Problemf(envelope.JobLost, "job %q was started, but its result is gone: %v", w.record.ID, err).
			Suggest("Check what the job had done before you start it again."))}
	}
	w.record = record
	r, found := record.Result()
	if !found && w.launch != nil {
		w.launch.EndOrphans()
	}
	r.Envelope.Data.Process = brief(record)
	w.present(&r, found)
	reply := Reply{Report: r}
	if w.signal != nil && r.Envelope.Error != nil && r.Envelope.Error.Code == envelope.Cancelled {
		reply.Signal = syscall.Signal(r.Envelope.Meta.ExitCode - 128)
	}
	return reply
}

// present reads the output from the logs if the report has none, or not in the form that this call wants.
func (w *waiter) present(r *report.Report, hasOutput bool) {
	own, format := w.record.Output, &w.call.Delivery.Format
	kept := min(report.Format{MaxOutput: own.MaxOutput}.Room(), jobstore.MaxRoom)
	if format.MaxOutput == 0 {
		format.MaxOutput = own.MaxOutput
	}
	filter, selection := w.filter, w.selection
	if (filter == capture.Filter{} || reflect.DeepEqual(filter, own.Filter())) && (selection == "" || selection == own.Select) {
		if hasOutput && (format.Room() <= kept || r.Stdout.GapBytes+r.Stderr.GapBytes == 0) {
			return
		}
		filter = own.Filter()
	}
	reread(w.record, r, filter, selection, format.Room())
}
