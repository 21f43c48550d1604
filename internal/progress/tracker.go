// Package progress finds steps, progress and JSON in a command's cleaned output.
package progress

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/text"
)

// recentSize is how much of the latest output is searched for progress and for causes of failure.
const recentSize = 16 << 10

// Tracker follows both streams of one command. It serves one goroutine at a time.
type Tracker struct {
	stepPattern *capture.Matcher
	steps       steps
	lastJSON    []byte
	jsonMeter   *envelope.Progress
	resumeToken string
	recent      excerpt.Tail
	// seen counts the bytes of whole lines, and jsonMeterAt is its value after jsonMeter's line.
	seen, jsonMeterAt int64
	// inLongLine is indexed by stream. An overlong line is never a step or a JSON line.
	inLongLine [2]bool
}

// Summary is what the output has shown so far.
type Summary struct {
	// Completed is the work that is done, and Current that which is under way.
	Completed   []string
	Current     string
	Progress    *envelope.Progress
	LastJSON    json.RawMessage
	ResumeToken string
}

// New returns a Tracker. A step pattern, if given, replaces the built-in ways to recognise steps.
func New(stepPattern string) (*Tracker, error) {
	t := &Tracker{recent: excerpt.Tail{Limit: recentSize}}
	var err error
	if stepPattern != "" {
		t.stepPattern, err = capture.NewMatcher(stepPattern)
	}
	return t, err
}

// AbandonOn bounds the time that the step pattern takes, as described at [capture.Matcher.AbandonOn].
func (t *Tracker) AbandonOn(abandon <-chan struct{}) {
	if t.stepPattern != nil {
		t.stepPattern.AbandonOn(abandon)
	}
}

// Abandoned reports whether the step pattern has given up on a line.
func (t *Tracker) Abandoned() bool { return t.stepPattern != nil && t.stepPattern.Abandoned() }

// Stdout takes the text that a [capture.Cleaner] emits for stdout.
func (t *Tracker) Stdout(text []byte) { t.add(text, 0) }

// Stderr is like Stdout.
func (t *Tracker) Stderr(text []byte) { t.add(text, 1) }

func (t *Tracker) add(text []byte, stream int) {
	t.recent.Add(text)
	t.seen += int64(len(text))
	wasInLongLine := t.inLongLine[stream]
	if t.inLongLine[stream] = text[len(text)-1] != '\n'; t.inLongLine[stream] {
		return
	}
	if wasInLongLine {
		text = text[bytes.IndexByte(text, '\n')+1:]
	}
	t.scan(text, stream == 0)
}

func (t *Tracker) scan(lines []byte, stdout bool) {
	if t.stepPattern == nil && t.steps.idle(t.seen-int64(len(lines))) && !capture.ContainsByteOf(lines, '{', '=', '/') {
		return
	}
	hasJSON := bytes.IndexByte(lines, '{') >= 0
	if hasJSON {
		t.scanJSON(lines, stdout)
	}
	if t.stepPattern != nil {
		t.steps.scanPattern(lines, t.stepPattern)
	} else {
		t.steps.scan(lines, t.seen-int64(len(lines)), hasJSON)
	}
}

// Recent returns the latest whole lines of both streams, in order of arrival.
func (t *Tracker) Recent() []byte {
	recent := t.recent.Bytes()
	if t.seen <= recentSize {
		return recent
	}
	if n := bytes.IndexByte(recent, '\n'); n >= 0 && n+1 < len(recent) {
		return recent[n+1:]
	}
	return recent[text.StartOfWords(recent):]
}

// Progress returns the latest progress, given the unfinished lines, oldest first.
func (t *Tracker) Progress(pending ...[]byte) *envelope.Progress {
	for i := len(pending) - 1; i >= 0; i-- {
		if found := meterInLine(pending[i]); found != nil {
			return found
		}
	}
	recent := t.Recent()
	if t.jsonMeter != nil {
		recent = recent[len(recent)-int(min(int64(len(recent)), t.seen-t.jsonMeterAt)):]
	}
	var phase []byte
	for line := range linesBackward(recent) {
		number, _, isPhase := phaseLine(line)
		if isPhase && phase != nil && !bytes.Equal(number, phase) {
			return nil // What an earlier phase said of itself no longer holds.
		} else if isPhase {
			phase = number
		}
		if found := meterInLine(line); found != nil {
			return found
		}
	}
	return t.jsonMeter
}

// Summary returns the findings, counting each stream's unfinished last line where it is telling.
// The tracker is not changed.
func (t *Tracker) Summary(pendingStdout, pendingStderr []byte) Summary {
	final := *t
	final.steps, final.lastJSON = t.steps.clone(), bytes.Clone(t.lastJSON)
	for stream, pending := range [][]byte{pendingStdout, pendingStderr} {
		// Half a line could give a step pattern half a name.
		if len(pending) > 0 && !t.inLongLine[stream] && (t.stepPattern == nil || pending[0] == '{') {
			final.seen += int64(len(pending)) + 1
			final.scan(append(bytes.Clone(pending), '\n'), stream == 0)
		}
	}
	final.seen, final.jsonMeterAt = t.seen, min(final.jsonMeterAt, t.seen)
	summary := Summary{
		Completed:   append([]string{}, final.steps.latest()...),
		Current:     cmp.Or(final.steps.runners.current, final.steps.current()),
		Progress:    final.Progress(pendingStdout, pendingStderr),
		ResumeToken: final.resumeToken,
	}
	if len(final.lastJSON) > 0 {
		summary.LastJSON = final.lastJSON
	}
	return summary
}
