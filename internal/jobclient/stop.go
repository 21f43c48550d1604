package jobclient

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/units"
)

// Stop ends a job's tree, and what any run with its id has left running. It returns when they are gone.
func (c Client) Stop(ctx context.Context, id string, force bool) (report.Report, error) {
	store, err := openFor(id)
	if err != nil {
		return report.Report{}, err
	}
	record, err := store.Get(id)
	if err != nil {
		record = store.Salvage(id)
	}
	timeout := proc.KillTime + time.Second
	if !force {
		timeout += stopGrace(record)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	leftovers := store.EarlierLeftovers(id)
	switch {
	case record == nil && len(leftovers) == 0:
		return report.Report{}, err
	case record != nil && record.Live && record.Foreground:
		return report.Report{}, report.Invalid("%q is a foreground run, which ends with the call that started it", id)
	case record != nil:
		if left, remain := record.Leftovers(); remain {
			leftovers = append(leftovers, left)
		}
	}
	for _, left := range leftovers {
		left.Stop(force)
	}
	r := report.Success(&envelope.Data{
		Process: envelope.Process{ID: id, State: envelope.StateStopped, Exit: &envelope.Exit{}},
	})
	if record != nil {
		err := stopLive(ctx, record, force)
		if err != nil {
			return report.Report{}, err
		}
		describeStopped(&r, record)
	}
	if !awaitGone(ctx, leftovers) {
		r.Warn(envelope.WarnSurvivors, "some of the processes that outlived the command could not be ended", nil)
	}
	return r, nil
}

// stopGrace is never less than the default, which earlier runs of the id may have.
func stopGrace(record *jobstore.Record) time.Duration {
	grace := engine.StopGrace(0)
	if record != nil {
		grace = max(grace, time.Duration(min(record.StopGraceMS, units.Longest.Milliseconds()))*time.Millisecond)
	}
	return grace
}

func stopLive(ctx context.Context, record *jobstore.Record, force bool) error {
	if !record.Live {
		return nil
	}
	ended := record.Ended()
	record.Stop(force)
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return report.Problemf(envelope.Internal, "the timebox process of job %q does not answer", record.ID).
			Suggest("It may have been stopped by a signal; the job ends once it is continued.")
	}
}

// describeStopped leaves the report as it is if the record is gone, as after a restart that raced the stop.
func describeStopped(r *report.Report, record *jobstore.Record) {
	fresh, err := record.Reload()
	if err != nil {
		return
	}
	result, err := fresh.Result()
	lost := errors.Is(err, jobstore.ErrNoResult)
	if err != nil && !lost {
		return
	}
	r.Envelope.Data.Process = fresh.Process()
	switch {
	case lost && fresh.Sandboxed:
		r.Warn(envelope.WarnSandboxed, "the job left no result: "+lostWithSandbox, nil)
	case lost:
		r.Warn(envelope.WarnSurvivors,
			"the job's timebox process is gone, so its processes cannot be told from others; any that still run must be ended by other means", nil)
	}
	for _, warning := range result.Envelope.Warnings {
		if warning.Code == envelope.WarnSurvivors || report.IsEscape(warning) {
			r.Warn(envelope.WarnSurvivors, warning.Message, warning.Context)
		}
	}
}

// awaitGone polls, since a supervisor that has outlived its record has no way left to answer.
func awaitGone(ctx context.Context, leftovers []jobstore.Leftovers) bool {
	for slices.ContainsFunc(leftovers, jobstore.Leftovers.Remain) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
	return true
}
