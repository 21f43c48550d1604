package jobclient

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/units"
)

// This file makes the report for each way in which a wait can end.

func (w *waiter) refresh() {
	if fresh, err := w.record.Reload(); err == nil {
		w.record = fresh
	}
}

func (w *waiter) matchReport() report.Report {
	w.refresh()
	r := report.Success(&envelope.Data{Process: brief(w.record)})
	w.markSearched(&r)
	r.Output = &excerpt.Excerpt{Head: w.matched}
	r.Envelope.Meta.TimeoutMS = units.Milliseconds(w.Limit)
	return r
}

func (w *waiter) stillRunning() report.Report {
	w.refresh()
	id, token := w.record.ID, w.record.Token()
	advice := "Do not start it again. Wait with `timebox %s`, or end it with `timebox proc stop " + id + "`."
	problem := report.Problemf(envelope.StillRunning, "job %q is still running after %s", id, units.Format(w.Limit)).
		Suggest(w.Format.Caller.Choose(fmt.Sprintf(advice, "--resume "+token), fmt.Sprintf(advice, "proc wait "+id)))
	if w.record.Sandboxed {
		problem.Suggestion = "It ends with the sandbox of the call that started it, and cannot be resumed after that. " +
			sandboxAdvice
	}
	r := report.Unfinished(problem)
	view, answered := w.record.View(false)
	if answered {
		r = view.Report
		failure := r.Envelope.Error
		failure.Message = problem.Message + ": " + view.Doing
		failure.Suggestion = problem.Suggestion
		failure.Diagnosis = &view.Diagnosis
	}
	r.Envelope.Data.Process, r.Envelope.ResumeToken = brief(w.record), token
	r.Envelope.Meta.TimeoutMS = units.Milliseconds(w.Limit)
	w.present(&r, answered)
	return r.Within(engine.Margin/2, w.budget())
}

// final returns the result of a job that no longer lives.
func (w *waiter) final() Outcome {
	r, err := w.result()
	if err != nil && w.launch != nil {
		if result := w.launch.Result(); result != nil {
			return Outcome{Report: unrecorded(result.Report)}
		}
	}
	lost := errors.Is(err, jobstore.ErrNoResult)
	switch {
	case lost:
		r = w.lostReport()
	case err != nil:
		return Outcome{Report: report.Unfinished(report.Problemf(envelope.JobLost,
			"job %q was started, but its result is gone: %v", w.record.ID, err).
			Suggest("Check what the job had done before you start it again."))}
	}
	r.Envelope.Data.Process = brief(w.record)
	w.present(&r, !lost)
	outcome := Outcome{Report: r}
	if failure := r.Envelope.Error; w.call.Err() != nil && failure != nil && failure.Code == envelope.Cancelled {
		outcome.Signal = sys.Signal(r.Envelope.Meta.ExitCode - exitcodes.ForSignal(0))
	}
	return outcome
}

// unrecorded completes a result that no record has, and that therefore has no id.
func unrecorded(r report.Report) report.Report {
	r.Envelope.Data.State = jobstore.FinalState(r)
	return r
}

func (w *waiter) result() (report.Report, error) {
	record, err := w.record.Reload()
	if err != nil {
		return report.Report{}, err
	}
	w.record = record
	return record.Result()
}

func (w *waiter) lostReport() report.Report {
	problem := report.Problemf(envelope.JobLost, "the timebox process of job %q left no readable result", w.record.ID).
		Suggest("Check what the job had done before you start it again. Its children may still be running.")
	switch {
	case w.launch != nil:
		w.launch.EndOrphans()
	case w.record.Sandboxed:
		problem.Message, problem.Suggestion = problem.Message+": "+lostWithSandbox, sandboxAdvice
	}
	return report.Unfinished(problem)
}

// budget is how much output the envelope can hold, by this call's bound or else the job's.
func (w *waiter) budget() int {
	return render.Format{MaxOutput: cmp.Or(w.Format.MaxOutput, w.record.Output.MaxOutput)}.Budget()
}

// present reads the output from the logs if the report has none, or not in the form that this call wants.
func (w *waiter) present(r *report.Report, hasOutput bool) {
	own := w.record.Output
	r.MaxOutput = own.MaxOutput
	filter, after := w.Filter, w.marks.Returned.Later(w.marks.New)
	asStarted := !w.hasOwnFilter() && (w.Selection == "" || w.Selection == own.Select)
	if asStarted {
		filter = own.Filter()
	}
	if !asStarted || !hasOutput || after != (jobstore.Position{}) || w.logsHaveMore(r) {
		usable := w.New && hasOutput && asStarted && filter == capture.Filter{}
		w.reread(r, filter, after.Later(r.Since), usable)
		return
	}
	// A job that met a full disk has said so itself.
	if !slices.ContainsFunc(r.Envelope.Warnings, func(w envelope.Warning) bool {
		return w.Code == envelope.WarnOutputLost
	}) {
		reader := w.record.OpenReader()
		defer reader.Close()
		r.Unsaved = reader.Missing()
	}
}

func (w *waiter) hasOwnFilter() bool {
	return w.Filter != capture.Filter{} && !reflect.DeepEqual(w.Filter, w.record.Output.Filter())
}

// logsHaveMore reports whether this call has room for more than the result holds, and the logs could fill it.
func (w *waiter) logsHaveMore(r *report.Report) bool {
	kept := min(render.Format{MaxOutput: w.record.Output.MaxOutput}.Budget(), jobstore.MaxBudget)
	if w.budget() <= kept || r.Stdout.GapBytes+r.Stderr.GapBytes == 0 {
		return false
	}
	if r.Envelope.Error == nil {
		return true
	}
	// The run saw the failures in the middle that a long log has lost, and they matter more than bulk.
	reader := w.record.OpenReader()
	defer reader.Close()
	for stream, kept := range []*excerpt.Excerpt{r.Stdout, r.Stderr} {
		headEnd, tailStart := reader.Gap(stream)
		if headEnd != tailStart && len(kept.Passages) > 0 {
			return false
		}
	}
	return true
}
