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
	searches     bool
	// scanner starts when text is first about to be lost or grows long, so that a short stream never pays for it.
	scanner *scanner
}

// long is the most text that is searched or moved at once, since that holds up whoever waits for the window.
const long = 256 << 10

// NewWindow returns a Window that keeps so many bytes at each end.
func NewWindow(head, tail int) *Window { return &Window{headLimit: head, tail: Tail{Limit: tail}} }

// NewSearchingWindow returns a Window that also keeps the passages that [Excerpt.CutToFailures] needs
// from between the ends. That takes less than 300 KiB more.
func NewSearchingWindow(head, tail int) *Window {
	w := NewWindow(head, tail)
	w.searches = true
	return w
}

// Latest returns the end of what came after the head. It is valid until the next Add.
func (w *Window) Latest() []byte { return w.tail.Bytes() }

// Lines counts the newlines in all that was added.
func (w *Window) Lines() int64 { return w.lines }

// Add takes the next text.
func (w *Window) Add(text []byte) {
	w.scanner = w.scannerFor(text)
	if w.scanner != nil {
		w.scanner.add(text)
	}
	w.bytes += int64(len(text))
	w.lines += newlines(text)
	toHead := min(len(text), w.headLimit-len(w.head))
	if len(w.head)+toHead > max(cap(w.head), long) {
		w.head = slices.Grow(w.head, w.headLimit-len(w.head))
	}
	w.head = append(w.head, text[:toHead]...)
	w.tail.Add(text[toHead:])
}

// Shrink keeps at most n bytes at each end from now on, and reports whether that lost any.
// It does nothing to a window that holds little, so n may be small.
func (w *Window) Shrink(n int) bool {
	kept := Excerpt{Head: w.head, Tail: w.tail.Bytes()}
	if int(kept.Size()) <= max(2*n, long) {
		return false
	}
	w.headLimit = min(n, w.headLimit)
	tail := Tail{Limit: min(n, w.tail.Limit)}
	tail.Add(kept.last(tail.Limit))
	w.head, w.tail = w.head[:w.headLimit:w.headLimit], tail
	return true
}

// scannerFor returns a scanner that has seen all before text, or nil if none is needed yet.
func (w *Window) scannerFor(text []byte) *scanner {
	if w.scanner != nil || !w.searches || w.bytes+int64(len(text)) <= int64(min(w.headLimit+w.tail.Limit, long)) {
		return w.scanner
	}
	s := newScanner()
	s.add(w.head)
	s.add(w.tail.Bytes())
	return s
}

// Excerpt returns a copy of what is kept, with more text after it.
func (w *Window) Excerpt(more []byte) Excerpt { return w.ExcerptAfter(nil, more) }

// ExcerptAfter returns what Excerpt would after Add(added), and leaves the window as it is.
func (w *Window) ExcerptAfter(added, more []byte) Excerpt {
	toHead := min(len(added), w.headLimit-len(w.head))
	ends := Excerpt{Head: w.tail.Bytes(), Tail: added[toHead:]}
	tail := ends.last(w.tail.Limit)
	e := Excerpt{Head: slices.Concat(w.head, added[:toHead]), Tail: slices.Concat(tail, more)}
	e.GapBytes = w.bytes + int64(len(added)-len(e.Head)-len(tail))
	e.GapLines = w.lines + newlines(added) - newlines(e.Head) - newlines(tail)
	if s := w.scannerFor(added); s != nil {
		e.Passages, e.Repeats = s.findings(added, more)
	}
	return e
}

// Clone returns a Window that shares nothing with w. It keeps only the two ends.
func (w *Window) Clone() *Window {
	return &Window{
		headLimit: w.headLimit, head: bytes.Clone(w.head), tail: w.tail.Clone(), bytes: w.bytes, lines: w.lines,
	}
}
