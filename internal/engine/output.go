package engine

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/progress"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
)

// output is all that is known of what the command printed. It is safe for concurrent use.
type output struct {
	// The clock reads these without the lock, which a slow pattern can hold for long.
	origin   time.Time
	lastByte atomic.Int64
	holdUps  atomic.Int32
	// hurry is closed when patterns and the selection may take no more time.
	hurry chan struct{}

	mu           sync.Mutex
	streams      [2]*capture.Stream
	tracker      *progress.Tracker
	selector     *report.Selector
	latestStream int
	// latestSize is that of the latest read.
	latestSize int
	// ends has the last raw bytes of each stream.
	ends [2][]byte
	// sizes counts the raw bytes of each stream.
	sizes        [2]int64
	bytes, lines int64
	// heldSamples counts the samples that were taken during a hold-up, each of which stands for new text.
	heldSamples int64
	lastLine    time.Time
}

func newOutput(spec *Spec) (*output, error) {
	o := &output{origin: time.Now(), hurry: make(chan struct{})}
	o.lastLine = o.origin
	var err error
	o.tracker, err = progress.New(spec.StepPattern)
	if err != nil {
		return nil, report.Invalid("bad step pattern: %v", err)
	}
	o.tracker.AbandonOn(o.hurry)
	for stream, observe := range []func([]byte){o.tracker.Stdout, o.tracker.Stderr} {
		options := capture.Options{Filter: spec.Filter, Budget: spec.Budget, Observe: observe, FindFailures: true}
		if stream == Stdout {
			options.Columns = spec.Columns()
		}
		o.streams[stream], err = capture.NewStream(options)
		if err != nil {
			return nil, report.Invalid("bad grep pattern: %v", err)
		}
		o.streams[stream].AbandonOn(o.hurry)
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
	o.latestStream, o.latestSize = stream, len(raw)
	o.ends[stream] = keepEnd(o.ends[stream], raw)
	o.sizes[stream] += int64(len(raw))
	o.bytes += int64(len(raw))
	if bytes.IndexByte(raw, '\n') >= 0 {
		o.lines++
		o.lastLine = time.Now()
	}
}

// keepEnd appends, and keeps at least the last 4 KiB.
func keepEnd(end, raw []byte) []byte {
	const size = 4 << 10
	end = append(end, raw[max(0, len(raw)-size):]...)
	if len(end) > 2*size {
		end = slices.Delete(end, 0, len(end)-size)
	}
	return end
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

// describe fills in a sample's part about output.
func (o *output) describe(s *diagnose.Sample) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.holdUps.Load() > 0 {
		o.heldSamples++
	}
	s.Silent = time.Since(o.silentSince())
	s.Growth = o.streams[Stdout].Growth() + o.streams[Stderr].Growth() + o.heldSamples
	s.Lines, s.Bytes, s.Recent = o.lines+o.heldSamples, o.bytes, string(text.LastWords(o.tracker.Recent(), 4096))
	for _, pending := range o.pending() {
		if len(pending) > 0 {
			s.Pending = string(text.LastWords(pending, 512))
		}
	}
}

// latest is the state of the output for a heartbeat.
type latest struct {
	line       string
	unfinished bool
	lineAt     time.Time
	progress   *envelope.Progress
}

func (o *output) latest() latest {
	o.mu.Lock()
	defer o.mu.Unlock()
	l := latest{lineAt: o.lastLine, progress: o.tracker.Progress(o.pending()...)}
	line := o.streams[o.latestStream].Pending()
	// A writer's buffer is at least this large, and fills up anywhere, even inside a secret.
	const minBuffer = 1024
	if o.latestSize >= minBuffer {
		line = line[:text.EndOfWords(line)]
	}
	line = bytes.TrimSpace(line)
	l.unfinished = len(line) > 0
	if !l.unfinished {
		line = bytes.TrimSpace(o.tracker.Recent())
		line = line[bytes.LastIndexByte(line, '\n')+1:]
	}
	const maxLine = 512
	l.line = text.Clip(string(line[:min(len(line), maxLine+1)]), maxLine)
	return l
}

// recent returns the latest output of both streams.
func (o *output) recent() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	recent := string(o.tracker.Recent())
	for _, pending := range o.pending() {
		recent += string(text.LastWords(pending, 4096)) + "\n"
	}
	return recent
}

// end returns the last text of one stream.
func (o *output) end(stream int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(capture.Clean(o.ends[stream]))
}

func (o *output) mute() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes == 0
}
