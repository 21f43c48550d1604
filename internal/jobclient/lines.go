package jobclient

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

// lineRange reads a range of one stream's lines. A long stream's log lacks its middle, so the lines
// after that are numbered back from the count that the run itself has made.
type lineRange struct {
	reader  *jobstore.Reader
	stream  int
	options capture.Options
	// first and last are the range. text gets its lines, and applies the rest of the filter.
	first, last int64
	text        *logText
}

func (c Client) readLines(
	ctx context.Context, record *jobstore.Record, stream int, filter capture.Filter, r *report.Report,
) report.Captured {
	reader := record.OpenReader()
	var extent report.Extent
	if headEnd, tailStart := reader.Gap(stream); headEnd != tailStart {
		// The logs are opened again after the count, so that they reach at least as far.
		reader.Close()
		extent, reader = extentOf(record, stream), record.OpenReader()
	}
	defer reader.Close()
	options := cleaning(record, stream, filter, c.Format.Budget())
	headEnd, tailStart := reader.Gap(stream)
	if headEnd == tailStart {
		text := newLogText(ctx, options)
		reader.Stream(stream, 0, reader.End[stream], text.sink())
		return text.finish(r)
	}
	l := lineRange{
		reader: reader, stream: stream, options: options,
		first: filter.FirstLine, last: cmp.Or(filter.LastLine, math.MaxInt64),
	}
	options.Filter.FirstLine, options.Filter.LastLine = 0, 0
	l.text = newLogText(ctx, options)

	inHead, _ := countLines(reader, stream, 0, headEnd, options)
	l.copy(0, headEnd, 0, l.first, min(l.last, inHead))
	// beforeTail counts the lines before the tail's first, which itself lacks its start.
	beforeTail, lastLost := int64(0), int64(math.MaxInt64)
	if extent.Bytes > tailStart {
		inTail, _ := countLines(reader, stream, tailStart, extent.Bytes, options)
		beforeTail = extent.Lines - inTail
		lastLost = beforeTail + 1
	}
	l.reportLost(r, max(l.first, inHead+1), min(l.last, lastLost))
	if l.last > lastLost {
		l.copy(tailStart, reader.End[stream], beforeTail, max(l.first, lastLost+1), l.last)
	}
	captured := l.text.finish(r)
	if captured.Text.FirstLine != 0 {
		captured.Text.FirstLine += l.first - 1
	}
	return captured
}

// copy passes on the lines from first to last of a part of the log, which so many lines come before.
func (l *lineRange) copy(from, to, before, first, last int64) {
	if first > last {
		return
	}
	part := l.options
	part.Filter, part.Budget = capture.Filter{FirstLine: first - before, LastLine: last - before}, int(to-from)
	text := newLogText(context.Background(), part)
	l.reader.Stream(l.stream, from, to, text.sink())
	lines, _ := text.stream.Excerpt()
	l.text.stream.Add(lines.Head)
	l.text.stream.Add(lines.Tail)
}

func (l *lineRange) reportLost(r *report.Report, first, last int64) {
	if first > last {
		return
	}
	what := fmt.Sprintf("lines %d-%d", first, last)
	if last == math.MaxInt64 {
		what = fmt.Sprintf("the lines from %d on", first)
	}
	l.text.markGap(what)
	r.Warn(envelope.WarnOutputLost, what+" were not kept: "+report.WhatIsKept, nil)
}

// extentOf is zero where the run did not count, as release 0.1.0 did not.
func extentOf(record *jobstore.Record, stream int) report.Extent {
	if record.Live {
		view, _ := record.View(false)
		return view.Report.Extents[stream]
	}
	result, _ := record.Result()
	return result.Extents[stream]
}
