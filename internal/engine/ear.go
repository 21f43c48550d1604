package engine

import (
	"bytes"
	"sync/atomic"

	"github.com/timebox/timebox/internal/stack"
)

// ear puts a stream through a listener, a line at a time. Only answered may be used off the stream's pump.
type ear struct {
	listener stack.Listener
	// partial is the line that has not ended yet.
	partial  []byte
	answered atomic.Bool
}

// sift returns what is known by now to be the command's own output.
func (e *ear) sift(raw []byte) (own []byte) {
	const maxLine = 64 << 10
	for line := range bytes.Lines(raw) {
		e.partial = append(e.partial, line...)
		if bytes.HasSuffix(line, []byte("\n")) {
			own, e.partial = append(own, e.listener.Hear(string(e.partial))...), e.partial[:0]
		}
	}
	if len(e.partial) > maxLine {
		own, e.partial = append(append(own, e.listener.Flush()...), e.partial...), e.partial[:0]
	}
	e.answered.Store(e.answered.Load() || e.listener.Answered())
	return own
}

// flush returns the rest, once the stream has ended.
func (e *ear) flush() []byte {
	var own string
	if len(e.partial) > 0 {
		own = e.listener.Hear(string(e.partial))
	}
	return []byte(own + e.listener.Flush())
}
