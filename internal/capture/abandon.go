package capture

import (
	"io"
	"time"
	"unicode/utf8"
)

// Work is counted in steps: one instruction of a pattern tried on one byte, about 10 ns at worst.
const (
	// stepsAtOnce is the most for a match that cannot be interrupted. It is also where package regexp
	// leaves its fastest method, so matching through a reader costs little more from there on.
	stepsAtOnce       = 256 << 10
	stepsBetweenPolls = 64 << 10
	// grace is how long a pattern may still work, over all calls, once it is to be abandoned.
	grace = 4 * time.Millisecond
)

// workLimit decides when a pattern must give up. However late it is, a call may work until its second poll.
type workLimit struct {
	abandon   <-chan struct{}
	abandoned bool
	steps     int // Since the last poll.
	polledAt  time.Time
	overtime  time.Duration
}

func (l *workLimit) beginCall() { l.steps, l.polledAt = 0, time.Time{} }

func (l *workLimit) renewGrace() { l.overtime = 0 }

// spend reports whether so many more steps may be taken.
func (l *workLimit) spend(steps int) bool {
	l.steps += steps
	return l.steps < stepsBetweenPolls || l.poll()
}

func (l *workLimit) poll() bool {
	l.steps = 0
	select {
	case <-l.abandon:
	default:
		return true
	}
	previous := l.polledAt
	l.polledAt = time.Now()
	if previous.IsZero() {
		return true
	}
	// One long wait for the processor says nothing about the pattern.
	l.overtime += min(l.polledAt.Sub(previous), grace/2)
	l.abandoned = l.abandoned || l.overtime >= grace
	return l.overtime < grace
}

// meteredReader feeds a line to a pattern, and ends it early when the budget does.
type meteredReader struct {
	rest         []byte
	work         *workLimit
	stepsPerByte int
	gaveUp       bool
}

func (r *meteredReader) ReadRune() (rune, int, error) {
	if len(r.rest) == 0 {
		return 0, 0, io.EOF
	}
	if !r.work.spend(r.stepsPerByte) {
		r.rest, r.gaveUp = nil, true
		return 0, 0, io.EOF
	}
	char, size := utf8.DecodeRune(r.rest)
	r.rest = r.rest[size:]
	return char, size, nil
}
