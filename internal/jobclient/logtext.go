package jobclient

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

// logText turns what is read from the logs into an excerpt.
type logText struct {
	stream  *capture.Stream
	missing int64
	// last is the stream that was read last.
	last int
}

// newLogText takes a filter that has been checked, and gives up on a slow one when ctx ends.
func newLogText(ctx context.Context, filter capture.Filter, room int) *logText {
	stream, err := capture.NewStream(capture.Options{Filter: filter, Room: room})
	if err != nil {
		stream, _ = capture.NewStream(capture.Options{Room: room}) // A damaged record's pattern.
	}
	stream.AbandonOn(ctx.Done())
	return &logText{stream: stream}
}

func (t *logText) sink() jobstore.Sink {
	return jobstore.Sink{
		Text: func(stream int, raw []byte) {
			// One stream's redrawing must not wipe out the other's unfinished line.
			line, _, _ := bytes.Cut(raw, []byte{'\n'})
			if stream != t.last && len(t.stream.Pending()) > 0 && bytes.IndexByte(line, '\r') >= 0 {
				t.stream.Add([]byte{'\n'})
			}
			t.last = stream
			t.stream.Add(raw)
		},
		Gap: func(_ int, size int64) {
			t.missing += size
			if len(t.stream.Pending()) > 0 {
				t.stream.Add([]byte{'\n'})
			}
			t.stream.Add(fmt.Appendf(nil, "[... %d bytes were not kept ...]\n", size))
		},
	}
}

func warnOfGap(r *report.Report, size int64) {
	if size > 0 {
		r.Warn(envelope.WarnOutputLost, fmt.Sprintf("%d bytes were not kept: a record holds the first 8 MiB and the end of each stream, "+
			"as far as the disk has room", size), &envelope.WarningContext{OmittedBytes: size})
	}
}

func warnOfAbandonment(r *report.Report) {
	r.Warn(envelope.WarnOutputLost, report.Unexamined, nil)
}

func (t *logText) finish(r *report.Report) *excerpt.Excerpt {
	warnOfGap(r, t.missing)
	kept, _ := t.stream.Excerpt()
	if t.stream.Abandoned() {
		warnOfAbandonment(r)
	}
	return &kept
}

// reread replaces a report's output with what the logs hold.
func reread(ctx context.Context, record *jobstore.Record, r *report.Report, filter capture.Filter, selection string, room int) {
	reader := record.OpenReader()
	defer reader.Close()
	selector := report.Selector{Path: selection}
	for stream, target := range []**excerpt.Excerpt{&r.Stdout, &r.Stderr} {
		text := newLogText(ctx, filter, room)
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
		selector.Pick(ctx.Done()).Apply(r)
	}
}
