package jobclient

import (
	"context"
	"fmt"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
)

// stuckAfter is how many reads in a row may find nothing new without a warning.
const stuckAfter = 3

// Reading says what to read of a job's output.
type Reading struct {
	// Streams says which of stdout and stderr are wanted.
	Streams [2]bool
	Filter  capture.Filter
	// New reads only what came since the last such read. MaxPolls is how many may find nothing in a row, or 0.
	New      bool
	MaxPolls int
}

// Output reads a job's or a saved run's output.
func (c Client) Output(ctx context.Context, id string, reading Reading) (report.Report, error) {
	record, err := Find(id)
	if err != nil {
		return report.Report{}, err
	}
	r := report.Success(&envelope.Data{Process: envelope.Process{ID: id, State: record.Process().State}})
	stream := slices.Index(reading.Streams[:], true)
	if reading.Filter.FirstLine != 0 {
		setOutput(&r, c.readLines(ctx, record, stream, reading.Filter, &r))
		if len(r.Output.Head)+len(r.Output.Tail) == 0 && stream == engine.Stdout && hasStderr(record) {
			r.Warn(envelope.WarnFilterLeftNothing,
				c.Format.Caller.Say("stdout has no such lines; for a gap in stderr, add --stream stderr"), nil)
		}
		return r, nil
	}
	reader, from, repeats, err := claimSpan(record, reading)
	if err != nil && reading.New {
		warnOfLostMark(&r, c.Format.Caller, err)
	}
	defer reader.Close()
	text := newLogText(ctx, cleaning(record, stream, reading.Filter, c.Format.Budget()))
	// The numbers of lines are those of stdout, or of a stream that is read alone.
	text.unnumbered = from[stream] > 0 || reading.Streams == [2]bool{true, true} && reader.End[engine.Stderr] > 0
	reader.Combined(from, text.sink())
	setOutput(&r, text.finish(&r))
	if record.Live {
		c.guardAgainstPolling(record, &r, repeats, reading.New && reading.MaxPolls > 0 && repeats > reading.MaxPolls)
	}
	return r, nil
}

func hasStderr(record *jobstore.Record) bool {
	reader := record.OpenReader()
	defer reader.Close()
	return reader.End[engine.Stderr] > 0
}

func setOutput(r *report.Report, captured report.Captured) {
	r.Output = &captured.Text
	r.WarnOfUTF16("the output", captured)
}

func warnOfLostMark(r *report.Report, caller option.Dialect, err error) {
	r.Warn(envelope.WarnUnreadableFile,
		caller.Sayf("the --new mark could not be stored, so this output may come again: %v", err), nil)
}

// claimSpan opens the logs and moves the marks. It returns where to read from, and how many reads
// in a row, this one included, have found nothing new.
// All of that holds even with an error, which means that the marks were not stored.
func claimSpan(
	record *jobstore.Record, reading Reading,
) (reader *jobstore.Reader, from jobstore.Position, repeats int, err error) {
	err = record.UpdateReads(func(reads *jobstore.Reads) {
		reader = record.OpenReader()
		if record.Live {
			// Half a line might not match where the whole would.
			reader.Settle(reading.New && reading.Filter.Grep != "")
		}
		mark, count := &reads.Seen, &reads.SameReads
		if reading.New {
			mark, count, from = &reads.New, &reads.EmptyPolls, reads.New
		}
		*count++
		for stream, wanted := range reading.Streams {
			if !wanted {
				from[stream] = reader.End[stream]
			} else if reader.End[stream] > mark[stream] {
				mark[stream], *count = reader.End[stream], 0
			}
		}
		repeats = *count
	})
	return reader, from, repeats, err
}

func (c Client) guardAgainstPolling(record *jobstore.Record, r *report.Report, repeats int, overLimit bool) {
	if repeats < stuckAfter && !overLimit {
		return
	}
	message := fmt.Sprintf("no new output in %d reads", repeats)
	var diagnosis *envelope.Diagnosis
	if !c.Format.Stable {
		if view, answered := record.View(true); answered {
			message, diagnosis = message+": "+view.Doing, &view.Diagnosis
		}
	}
	instead := c.Format.Caller.Say("Stop polling: `timebox proc wait " +
		record.ID + "` returns when it ends or, with --pattern, prints a line; " +
		"`timebox proc stop " + record.ID + "` ends it.")
	if overLimit {
		r.Fail(&report.Problem{Code: envelope.PollLimit, Message: message, Suggestion: instead})
		r.Envelope.Error.Diagnosis = diagnosis
		return
	}
	r.Warn(envelope.WarnStuck, message+". "+instead, &envelope.WarningContext{Diagnosis: diagnosis})
}
