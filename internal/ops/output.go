package ops

import (
	"context"
	"fmt"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

const (
	stuckAfter      = 3
	defaultMaxPolls = 5
)

// Output reads a job's or a saved run's output.
func Output(call *Call, o *OutputOptions, id string) Reply {
	return call.interruptible(func(context.Context) (report.Report, error) {
		var c checker
		filter, which := c.filter(o.FilterOptions), c.choice("--stream", o.Stream, "combined", "stdout", "stderr")
		maxPolls := c.number("--max-polls", o.MaxPolls, 0, 1<<30, defaultMaxPolls)
		if c.err != nil {
			return report.Report{}, c.err
		}
		record, err := getRecord(id)
		if err != nil {
			return report.Report{}, err
		}
		r := report.Success(&envelope.Data{Process: envelope.Process{ID: id, State: record.Process().State}})
		reader, from, repeats := claimSpan(record, which, o, &r)
		defer reader.Close()
		text := newLogText(filter, call.Delivery.Room())
		reader.Combined(from, text.sink())
		r.Output = text.finish(&r)
		if record.Live {
			guardAgainstPolling(record, &r, repeats, o.New && maxPolls > 0 && repeats > maxPolls)
		}
		return r, nil
	})
}

// claimSpan opens the logs and moves the marks. It returns where to read from, and how many reads
// in a row, this one included, have found nothing new.
func claimSpan(record *jobstore.Record, which string, o *OutputOptions, r *report.Report) (reader *jobstore.Reader, from jobstore.Position, repeats int) {
	onlyNew := o.New
	err := record.UpdateReads(func(reads *jobstore.Reads) {
		if reader = record.OpenReader(); record.Live {
			reader.Settle(o.New && o.Grep != nil) // Half a line might not match where the whole would.
		}
		mark, count := &reads.Seen, &reads.SameReads
		if onlyNew {
			mark, count, from = &reads.New, &reads.EmptyPolls, reads.New
		}
		*count++
		for stream, name := range []string{"stdout", "stderr"} {
			if which != name && which != "combined" {
				from[stream] = reader.End[stream]
			} else if reader.End[stream] > mark[stream] {
				mark[stream], *count = reader.End[stream], 0
			}
		}
		repeats = *count
	})
	if err != nil && onlyNew {
		r.Warn(envelope.WarnUnreadableFile, "the --new mark could not be stored, so this output may come again: "+err.Error(), nil)
	}
	return reader, from, repeats
}

func guardAgainstPolling(record *jobstore.Record, r *report.Report, repeats int, overLimit bool) {
	if repeats < stuckAfter && !overLimit {
		return
	}
	message := fmt.Sprintf("no new output in %d reads", repeats)
	var diagnosis *envelope.Diagnosis
	if view, ok := look(record, jobstore.Look); ok {
		message, diagnosis = message+": "+view.Doing, &view.Diagnosis
	}
	instead := "Stop polling: `timebox proc wait " + record.ID + "` returns when it ends or, with --pattern, prints a line; " +
		"`timebox proc stop " + record.ID + "` ends it."
	if overLimit {
		r.Fail(&report.Problem{Code: envelope.PollLimit, Message: message, Suggestion: instead})
		r.Envelope.Error.Diagnosis = diagnosis
		return
	}
	r.Warn(envelope.WarnStuck, message+". "+instead, &envelope.WarningContext{Diagnosis: diagnosis})
}
