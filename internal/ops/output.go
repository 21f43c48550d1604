package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/job"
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
		reader, from, repeats := claimSpan(record, which, o.New, &r)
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
func claimSpan(record *job.Record, which string, onlyNew bool, r *report.Report) (reader *job.Reader, from job.Position, repeats int) {
	err := record.UpdateReads(func(reads *job.Reads) {
		if reader = record.OpenReader(); record.Live {
			reader.Settle()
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

func guardAgainstPolling(record *job.Record, r *report.Report, repeats int, overLimit bool) {
	if repeats < stuckAfter && !overLimit {
		return
	}
	message := fmt.Sprintf("no new output in %d reads", repeats)
	var diagnosis *envelope.Diagnosis
	if view, ok := look(record, job.Look); ok {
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

// logText turns what is read from the logs into an excerpt.
type logText struct {
	stream  *capture.Stream
	missing int64
}

// newLogText takes a filter that has been checked.
func newLogText(filter capture.Filter, room int) *logText {
	stream, err := capture.NewStream(filter, room, nil)
	if err != nil {
		stream, _ = capture.NewStream(capture.Filter{}, room, nil) // A damaged record's pattern.
	}
	return &logText{stream: stream}
}

func (t *logText) sink() job.Sink {
	return job.Sink{
		Text: func(_ int, raw []byte) { t.stream.Add(raw) },
		Gap: func(_ int, size int64) {
			if t.missing += size; len(t.stream.Pending()) > 0 {
				t.stream.Add([]byte{'\n'})
			}
			t.stream.Add(fmt.Appendf(nil, "[... %d bytes were not kept ...]\n", size))
		},
	}
}

func (t *logText) finish(r *report.Report) *capture.Excerpt {
	if t.missing > 0 {
		r.Warn(envelope.WarnOutputLost, fmt.Sprintf("%d bytes were not kept: a record holds the first 8 MiB and the end of each stream, "+
			"as far as the disk has room", t.missing), &envelope.WarningContext{OmittedBytes: t.missing})
	}
	excerpt, _ := t.stream.Excerpt()
	return &excerpt
}

// reread replaces a report's output with what the logs hold.
func reread(record *job.Record, r *report.Report, filter capture.Filter, selection string, room int) {
	reader := record.OpenReader()
	defer reader.Close()
	selector := report.Selector{Path: selection}
	for stream, target := range []**capture.Excerpt{&r.Stdout, &r.Stderr} {
		text := newLogText(filter, room)
		sink := text.sink()
		if keep := sink.Text; stream == engine.Stdout && selection != "" {
			sink.Text = func(stream int, raw []byte) {
				keep(stream, raw)
				selector.Add(raw)
			}
		}
		reader.Stream(stream, 0, reader.End[stream], sink)
		*target = text.finish(r)
	}
	if selection != "" {
		r.Envelope.Warnings = slices.DeleteFunc(r.Envelope.Warnings, func(w envelope.Warning) bool { return w.Code == envelope.WarnSelectFailed })
		selector.Apply(r)
	}
}
