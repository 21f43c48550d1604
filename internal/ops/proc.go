package ops

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/port"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/text"
)

func getRecord(id string) (*jobstore.Record, error) {
	if err := jobstore.CheckID(id); err != nil {
		return nil, err
	}
	store, err := jobstore.Open()
	if err != nil {
		return nil, err
	}
	return store.Get(id)
}

// List lists the jobs, the live ones first.
func List(call *Call, o *ListOptions) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) {
		store, err := jobstore.Open()
		if err != nil {
			return report.Report{}, err
		}
		records, problems := store.List()
		processes, active := []envelope.Process{}, 0
		for _, record := range store.Prune(records) {
			if record.Foreground && !o.All {
				continue
			}
			p := record.Process()
			p.Command = text.Clip(p.Command, 200) // Status has all of it.
			if processes = append(processes, p); record.Live {
				active++
			}
		}
		r := report.Success(&envelope.Data{Processes: processes, ActiveCount: &active, TotalCount: new(len(processes))})
		for _, err := range problems[:min(len(problems), 5)] {
			if problem, ok := errors.AsType[*report.Problem](err); ok {
				err = problem
			}
			r.Warn(envelope.WarnUnreadableFile, err.Error(), nil)
		}
		return r, nil
	})
}

// Status describes one job and, if it lives, what it is doing.
func Status(call *Call, id string) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) {
		record, err := getRecord(id)
		if err != nil {
			return report.Report{}, err
		}
		data := &envelope.Data{}
		if record.Live && !record.Foreground {
			data.Ports, data.Diagnosis = []int{}, &envelope.Diagnosis{Kind: envelope.KindUnknown, Reason: "the job's supervisor did not answer"}
			if view, ok := look(record, jobstore.Look); ok {
				data.Ports, data.Diagnosis = view.Ports, &view.Diagnosis
			}
			if record, err = record.Reload(); err != nil {
				return report.Report{}, err
			} else if !record.Live {
				data = &envelope.Data{}
			}
		}
		data.Process = record.Process()
		r := report.Success(data)
		if left := record.Leftovers(); left != nil {
			r.Warn(left.Code, "processes that outlived the command still run; `timebox proc stop "+id+"` ends them", left.Context)
		}
		return r, nil
	})
}

// Stop ends a job's tree and returns when it is gone.
func Stop(call *Call, o *StopOptions, id string) Reply {
	return call.interruptible(func(ctx context.Context) (report.Report, error) {
		record, err := getRecord(id)
		if err == nil && record.Live {
			record, err = stop(ctx, record, o.Force)
		} else if err == nil && record.Leftovers() != nil {
			record.Ask(stopRequest(o.Force))
		}
		if err != nil {
			return report.Report{}, err
		}
		r := report.Success(&envelope.Data{Process: record.Process()})
		result, found := record.Result()
		if !found {
			r.Warn(envelope.WarnSurvivors, "the job's supervisor is gone, so its processes cannot be told from others; any that still run must be ended by other means", nil)
		}
		for _, warning := range result.Envelope.Warnings {
			if warning.Code == envelope.WarnSurvivors {
				r.Warn(warning.Code, warning.Message, warning.Context)
			}
		}
		return r, nil
	})
}

func stopRequest(force bool) (request jobstore.Request, patience time.Duration) {
	const killTime = 4 * time.Second
	if force {
		return jobstore.Kill, killTime
	}
	return jobstore.Stop, supervisor.StopGrace + killTime
}

func stop(ctx context.Context, record *jobstore.Record, force bool) (*jobstore.Record, error) {
	if record.Foreground {
		return nil, report.Invalid("%q is a foreground run, which ends with the call that started it", record.ID)
	}
	request, patience := stopRequest(force)
	ended := record.Ended()
	_ = record.Tell(request) // It fails if the job has just ended, which the lock shows.
	select {
	case <-ended:
		return record.Reload()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(patience):
		return nil, report.Problemf(envelope.Internal, "the supervisor of job %q does not answer", record.ID).
			Suggest("It may have been stopped by a signal; the job ends once it is continued.")
	}
}

// Remove forgets a finished job.
func Remove(call *Call, id string) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) {
		store, err := jobstore.Open()
		if err = cmp.Or(jobstore.CheckID(id), err); err == nil {
			err = store.Remove(id)
		}
		return report.Success(&envelope.Data{Process: envelope.Process{ID: id}}), err
	})
}

// CleanupPort ends the listeners on a TCP port.
func CleanupPort(call *Call, o *CleanupOptions, operand string) Reply {
	return call.interruptible(func(ctx context.Context) (report.Report, error) {
		number, err := strconv.Atoi(operand)
		if err != nil || number < 1 || number > 65535 {
			return report.Report{}, report.Invalid("%q is not a port number between 1 and 65535", operand)
		}
		var result port.Result
		if o.DryRun {
			result.Seen, err = port.Find(number)
		} else {
			result, err = port.Free(ctx, number)
		}
		data := &envelope.Data{Port: number, KilledPIDs: []int{}, Processes: []envelope.Process{}}
		for _, p := range result.Seen {
			data.Processes = append(data.Processes, envelope.Process{PID: new(p.PID), Program: text.OneLine(p.Name)})
		}
		for _, p := range result.Signalled {
			data.KilledPIDs = append(data.KilledPIDs, p.PID)
		}
		r := report.Success(data)
		if problem, ok := errors.AsType[*report.Problem](err); ok {
			r.Fail(problem)
			return r, nil
		}
		return r, err
	})
}
