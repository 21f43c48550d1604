package engine

import (
	"bytes"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/progress"
	"github.com/timebox/timebox/internal/report"
)

// output is all that is known of what the command printed. It is safe for concurrent use.
type output struct {
	// The clock reads these without the lock, which a slow pattern can hold for long.
	origin   time.Time
	patterns bool
	lastByte atomic.Int64
	holdUps  atomic.Int32

	mu           sync.Mutex
	streams      [2]*capture.Stream
	tracker      *progress.Tracker
	selector     *report.Selector
	latestStream int
	bytes, lines int64
	lastLine     time.Time
}

func newOutput(spec *Spec) (*output, error) {
	o := &output{origin: time.Now(), patterns: spec.Filter.Grep != "" || spec.StepPattern != ""}
	o.lastLine = o.origin
	var err error
	if o.tracker, err = progress.New(spec.StepPattern); err != nil {
		return nil, report.Invalid("bad step pattern: %v", err)
	}
	for stream, observe := range []func([]byte){o.tracker.Stdout, o.tracker.Stderr} {
		if o.streams[stream], err = capture.NewStream(spec.Filter, spec.Room, observe); err != nil {
			return nil, report.Invalid("bad grep pattern: %v", err)
		}
	}
	if spec.Select != "" {
		o.selector = &report.Selector{Path: spec.Select}
	}
	return o, nil
}

func (o *output) add(stream int, raw []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.streams[stream].Add(raw)
	if o.selector != nil && stream == Stdout {
		o.selector.Add(raw)
	}
	o.latestStream = stream
	if o.bytes += int64(len(raw)); bytes.IndexByte(raw, '\n') >= 0 {
		o.lines++
		o.lastLine = time.Now()
	}
}

// holdUp marks the time during which we or a slow reader, and not the command, is why nothing comes.
func (o *output) holdUp() (over func()) {
	o.holdUps.Add(1)
	return func() {
		o.lastByte.Store(int64(time.Since(o.origin)))
		o.holdUps.Add(-1)
	}
}

// silentSince returns when the command last printed anything.
func (o *output) silentSince() time.Time {
	if o.holdUps.Load() > 0 {
		return time.Now()
	}
	return o.origin.Add(time.Duration(o.lastByte.Load()))
}

// pending returns the unfinished lines, that of the stream that wrote last at the end.
func (o *output) pending() [][]byte {
	return [][]byte{o.streams[1-o.latestStream].Pending(), o.streams[o.latestStream].Pending()}
}

func lastBytes(text []byte, n int) []byte { return text[max(0, len(text)-n):] }

// describe fills in a sample's part about output.
func (o *output) describe(s *diagnose.Sample) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.holdUps.Load() > 0 {
		o.lines++
	}
	s.Lines, s.Bytes, s.Recent = o.lines, o.bytes, string(lastBytes(o.tracker.Recent(), 4096))
	for _, pending := range o.pending() {
		if len(pending) > 0 {
			s.Pending = string(lastBytes(pending, 512))
		}
	}
}

// glimpse is the state of the output for a heartbeat.
type glimpse struct {
	line       string
	unfinished bool
	lineAt     time.Time
	progress   *envelope.Progress
}

func (o *output) glimpse() glimpse {
	o.mu.Lock()
	defer o.mu.Unlock()
	g := glimpse{lineAt: o.lastLine, progress: o.tracker.Progress(o.pending()...)}
	line := bytes.TrimSpace(o.streams[o.latestStream].Pending())
	if g.unfinished = len(line) > 0; !g.unfinished {
		line = bytes.TrimSpace(o.tracker.Recent())
		line = line[bytes.LastIndexByte(line, '\n')+1:]
	}
	g.line = string(line[:min(len(line), 512)])
	return g
}

// recent returns the latest output of both streams.
func (o *output) recent() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	recent := string(o.tracker.Recent())
	for _, pending := range o.pending() {
		recent += string(lastBytes(pending, 4096)) + "\n"
	}
	return recent
}

func (o *output) mute() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes == 0
}

// fill adds the output to a report and, if the envelope is partial, what the output shows was done.
func (o *output) fill(r *report.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	stdout, stdoutFiltered := o.streams[Stdout].Excerpt()
	stderr, stderrFiltered := o.streams[Stderr].Excerpt()
	r.Stdout, r.Stderr, r.Filtered = &stdout, &stderr, stdoutFiltered || stderrFiltered
	if o.selector != nil {
		o.selector.Apply(r)
	}
	if r.Envelope.Error == nil {
		return
	}
	summary := o.tracker.Summary(o.streams[Stdout].Pending(), o.streams[Stderr].Pending())
	r.Envelope.ResumeToken = summary.ResumeToken
	if data := r.Envelope.Data; r.Envelope.Partial {
		data.CompletedSteps, data.CurrentStep = summary.Completed, summary.Current
		data.Progress, data.LastJSON = summary.Progress, summary.LastJSON
	}
}
