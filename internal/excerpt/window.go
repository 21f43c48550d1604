package excerpt

import (
	"bytes"
	"slices"
)

// Window builds an Excerpt of a stream in bounded memory.
type Window struct {
	headLimit    int
	head         []byte
	tail         Tail
	bytes, lines int64
}

// NewWindow returns a Window that keeps so many bytes at each end.
func NewWindow(head, tail int) *Window { return &Window{headLimit: head, tail: Tail{Limit: tail}} }

// Latest returns the end of what came after the head. It is valid until the next Add.
func (w *Window) Latest() []byte { return w.tail.Bytes() }

// Add takes the next text.
func (w *Window) Add(text []byte) {
	w.bytes += int64(len(text))
	w.lines += newlines(text)
	toHead := min(len(text), w.headLimit-len(w.head))
	w.head = append(w.head, text[:toHead]...)
	w.tail.Add(text[toHead:])
}

// Excerpt returns a copy of what is kept, with more text after it.
func (w *Window) Excerpt(more []byte) Excerpt {
	tail := w.tail.Bytes()
	return Excerpt{
		Head:     bytes.Clone(w.head),
		Tail:     slices.Concat(tail, more),
		GapBytes: w.bytes - int64(len(w.head)+len(tail)),
		GapLines: w.lines - newlines(w.head) - newlines(tail),
	}
}
