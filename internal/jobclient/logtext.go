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
	// unnumbered means that the lines are not one stream's own from its start.
	unnumbered bool
}

// newLogText takes a filter that has been checked, and gives up on a slow one when ctx ends.
func newLogText(ctx context.Context, options capture.Options) *logText {
	stream, err := capture.NewStream(options)
	if err != nil {
		options.Filter = capture.Filter{} // A damaged record's pattern.
		stream, _ = capture.NewStream(options)
	}
	stream.AbandonOn(ctx.Done())
	return &logText{stream: stream}
}

// cleaning returns the options with which a stream of the record gives the lines that its run saw.
func cleaning(record *jobstore.Record, stream int, filter capture.Filter, budget int) capture.Options {
	options := capture.Options{Filter: filter, Budget: budget}
	if stream == engine.Stdout {
		options.Columns = record.Output.Columns
	}
	return options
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
			t.markGap(fmt.Sprintf("%d bytes", size))
		},
	}
}

func (t *logText) markGap(what string) {
	if len(t.stream.Pending()) > 0 {
		t.stream.Add([]byte{'\n'})
	}
	t.stream.Add([]byte("[... " + what + " were not kept ...]\n"))
	t.unnumbered = true
}

func warnOfAbandonment(r *report.Report) { r.Warn(envelope.WarnOutputLost, report.Unexamined, nil) }

func (t *logText) finish(r *report.Report) report.Captured {
	r.WarnOfGap(t.missing)
	captured := report.Capture(t.stream)
	if t.unnumbered {
		captured.Text.FirstLine = 0
	}
	if t.stream.Abandoned() {
		warnOfAbandonment(r)
	}
	return captured
}

// countLines returns how many finished lines a part of a stream gives, and whether all of it was kept.
func countLines(
	reader *jobstore.Reader, stream int, from, to int64, options capture.Options,
) (lines int64, whole bool) {
	text := newLogText(context.Background(), capture.Options{Budget: 1, Columns: options.Columns})
	reader.Stream(stream, from, to, text.sink())
	return text.stream.Lines(), text.missing == 0
}

// unchangedLines returns how many of the lines before from still read as they did then, and whether all
// before from was kept. The latest of them may have been redrawn since.
func unchangedLines(
	reader *jobstore.Reader, stream int, from int64, options capture.Options,
) (lines int64, whole bool) {
	const redrawable, budget = 256, 64 << 10
	lines, whole = countLines(reader, stream, 0, from, options)
	if !whole || lines == 0 {
		return lines, whole
	}
	latest := func(to int64) [][]byte {
		filter := capture.Filter{FirstLine: max(lines-redrawable, 0) + 1, LastLine: lines}
		text := newLogText(context.Background(),
			capture.Options{Filter: filter, Budget: budget, Columns: options.Columns})
		reader.Stream(stream, 0, to, text.sink())
		kept, _ := text.stream.Excerpt()
		return slices.Collect(bytes.Lines(slices.Concat(kept.Head, kept.Tail)))
	}
	then, now := latest(from), latest(reader.End[stream])
	same := 0
	for same < min(len(then), len(now)) && bytes.Equal(then[same], now[same]) {
		same++
	}
	return lines - int64(len(then)-same), true
}

// reread replaces a report's output with what the logs hold after a position. Where they have lost
// their middle, the report's own output serves instead if it is usable, since the run has searched that.
func (w *waiter) reread(r *report.Report, filter capture.Filter, after jobstore.Position, usable bool) {
	reader := w.record.OpenReader()
	defer reader.Close()
	selector := report.Selector{Path: w.Selection}
	var captured [2]report.Captured
	for stream, own := range []*excerpt.Excerpt{r.Stdout, r.Stderr} {
		options := cleaning(w.record, stream, filter, w.budget())
		options.FindFailures = true
		// Skipping lines rather than bytes keeps their numbers, and gives an unfinished one again, whole.
		from := after[stream]
		skipped, whole := unchangedLines(reader, stream, from, options)
		headEnd, tailStart := reader.Gap(stream)
		if usable && headEnd != tailStart && from < tailStart && own.FirstLine != 0 {
			captured[stream].Text = own.After(skipped - (own.FirstLine - 1))
			r.Unsaved += tailStart - max(headEnd, from)
			continue
		}
		if whole && from < reader.End[stream] {
			from, options.SkipLines = 0, skipped
		}
		text := newLogText(w.presenting, options)
		text.unnumbered = from > 0
		reader.Stream(stream, from, reader.End[stream], text.sink())
		captured[stream], r.Extents[stream].Bytes = text.finish(r), reader.End[stream]
	}
	if w.Selection != "" {
		keep := func(_ int, raw []byte) { selector.Add(raw) }
		reader.Stream(engine.Stdout, r.Since[engine.Stdout], reader.End[engine.Stdout],
			jobstore.Sink{Text: keep, Gap: func(int, int64) {}})
		r.Envelope.Warnings = slices.DeleteFunc(r.Envelope.Warnings, func(w envelope.Warning) bool {
			return w.Code == envelope.WarnSelectFailed
		})
		selector.Pick(w.presenting.Done()).Apply(r)
	}
	r.SetOutput(captured[engine.Stdout], captured[engine.Stderr])
}
