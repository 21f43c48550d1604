package jobclient

import (
	"context"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
)

// List lists the jobs, the live ones first, and with all the saved foreground runs too.
func (c Client) List(all bool) (report.Report, error) {
	store, err := jobstore.Open()
	if err != nil {
		return report.Report{}, err
	}
	records, problems := store.Tidy()
	processes, active := []envelope.Process{}, 0
	for _, record := range records {
		if record.Foreground && !all {
			continue
		}
		p := record.Process()
		p.Command = text.Clip(p.Command, 200) // Status has all of it.
		processes = append(processes, p)
		if record.Live {
			active++
		}
	}
	r := report.Success(&envelope.Data{Processes: processes, ActiveCount: &active, TotalCount: new(len(processes))})
	for _, err := range problems[:min(len(problems), 5)] {
		r.Warn(envelope.WarnUnreadableFile, report.ProblemOf(err).Message, nil)
	}
	if ids := store.LiveOutside(); len(ids) > 0 {
		r.Warn(envelope.WarnSandboxed, "the jobs that run outside this sandbox are not listed: "+text.List(ids, 5)+
			". The MCP server's proc tool reaches them.", nil)
	}
	return r, nil
}

// Status describes one job and, if it lives, what it is doing.
func (c Client) Status(ctx context.Context, id string) (report.Report, error) {
	record, err := Find(id)
	if err != nil {
		return report.Report{}, err
	}
	data := &envelope.Data{}
	if record.Live && !record.Foreground {
		view, answered := record.View(true)
		record, err = record.Reload()
		switch {
		case err != nil:
			return report.Report{}, err
		case record.Live && answered:
			data.Ports, data.Diagnosis = view.Ports, &view.Diagnosis
		case record.Live:
			data.Ports = []int{}
			data.Diagnosis = &envelope.Diagnosis{Kind: envelope.KindUnknown, Reason: "the job's timebox process did not answer"}
		}
	}
	data.Process = record.Process()
	r := report.Success(data)
	if left, remain := record.Leftovers(); remain {
		r.Warn(envelope.WarnLeftoverProcesses,
			c.Format.Caller.Say("processes that outlived the command still run; `timebox proc stop "+
				id+"` ends them"), left.Context)
	}
	if data.State == envelope.StateFailed {
		c.explainFailure(ctx, record, &r)
	}
	c.noteEarlierLeftovers(&r, id)
	if record.Sandboxed && !record.Live && record.Ending == nil {
		r.Warn(envelope.WarnSandboxed, "the job left no result: "+lostWithSandbox+". "+sandboxAdvice, nil)
	}
	return r, nil
}

// explainFailure adds to a status the job's error, and the few lines that tell most of it.
func (c Client) explainFailure(ctx context.Context, record *jobstore.Record, status *report.Report) {
	w := &waiter{Client: c, record: record, call: ctx, presenting: ctx}
	result := w.final().Report
	data := status.Envelope.Data
	data.Failure = result.Envelope.Error
	for _, warning := range result.Envelope.Warnings {
		// The status tells itself whether the tree's own leftovers still run.
		if warning.Code != envelope.WarnLeftoverProcesses || report.IsEscape(warning) {
			status.Envelope.Warnings = append(status.Envelope.Warnings, warning)
		}
	}
	if result.Stdout != nil {
		status.ShowGist(result)
	}
}

func (c Client) noteEarlierLeftovers(r *report.Report, id string) {
	store, err := jobstore.Open()
	if err == nil && len(store.EarlierLeftovers(id)) > 0 {
		r.Warn(envelope.WarnLeftoverProcesses,
			c.Format.Caller.Say("processes that outlived an earlier run of this job still run; `timebox proc stop "+id+
				"` ends them"), nil)
	}
}

// Remove forgets a finished job.
func (c Client) Remove(id string) (report.Report, error) {
	store, err := openFor(id)
	if err == nil {
		err = store.Remove(id)
	}
	r := report.Success(&envelope.Data{Process: envelope.Process{ID: id}})
	if err == nil {
		c.noteEarlierLeftovers(&r, id)
	}
	return r, err
}
