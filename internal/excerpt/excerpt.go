// Package excerpt keeps a bounded part of a cleaned text, and cuts that to the room that an envelope has.
package excerpt

import (
	"bytes"
	"slices"
)

// Excerpt is the beginning and the end of a text, with a count of what lay between them.
type Excerpt struct {
	Head []byte `json:"head,omitempty"`
	Tail []byte `json:"tail,omitempty"`
	// GapBytes is 0 when Head and Tail together are the whole text.
	GapBytes int64 `json:"gap_bytes,omitempty"`
	// GapLines counts the newlines in the gap.
	GapLines int64 `json:"gap_lines,omitempty"`
	// GapOpen means that GapBytes is only a lower bound.
	GapOpen bool `json:"gap_open,omitempty"`
}

// Size is the length of the whole text.
func (e Excerpt) Size() int64 { return int64(len(e.Head)+len(e.Tail)) + e.GapBytes }

func newlines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// first returns up to n bytes from the start, stopping at a gap. It copies only what spans both ends.
func (e Excerpt) first(n int) []byte {
	if e.GapBytes > 0 || n <= len(e.Head) {
		return e.Head[:min(n, len(e.Head))]
	}
	return join(e.Head, e.Tail[:min(n-len(e.Head), len(e.Tail))])
}

// last is like first, from the end.
func (e Excerpt) last(n int) []byte {
	if e.GapBytes > 0 || n <= len(e.Tail) {
		return e.Tail[max(0, len(e.Tail)-n):]
	}
	return join(e.Head[max(0, len(e.Head)+len(e.Tail)-n):], e.Tail)
}

func join(a, b []byte) []byte {
	switch {
	case len(a) == 0:
		return b
	case len(b) == 0:
		return a
	}
	return slices.Concat(a, b)
}

// LastLines reduces an excerpt to the last n lines of its text.
func (e Excerpt) LastLines(n int64) Excerpt {
	if e.GapBytes == 0 {
		e.Head, e.Tail = nil, join(e.Head, e.Tail)
	}
	// The wanted lines start after this many newlines, counted from the end.
	if bytes.HasSuffix(e.Tail, []byte{'\n'}) {
		n++
	}
	inTail := newlines(e.Tail)
	switch {
	case n <= inTail:
		return Excerpt{Tail: fromNewline(e.Tail, n)}
	case n <= inTail+e.GapLines:
		lines := n - inTail - 1
		return Excerpt{Tail: e.Tail, GapBytes: max(1, lines), GapLines: lines, GapOpen: true}
	}
	e.Head = fromNewline(e.Head, n-inTail-e.GapLines)
	return e
}

// fromNewline returns what follows the nth newline from the end, or all of text if it has fewer.
func fromNewline(text []byte, n int64) []byte {
	start := len(text)
	for ; n > 0; n-- {
		if start = bytes.LastIndexByte(text[:start], '\n'); start < 0 {
			return text
		}
	}
	return text[start+1:]
}

// Trim returns the excerpt with at most room bytes at each end.
func (e Excerpt) Trim(room int) Excerpt {
	if len(e.Head) == room && len(e.Tail) <= room {
		return e
	}
	head := e.first(room)
	tail := e.last(int(min(int64(room), e.Size()-int64(len(head)))))
	return Excerpt{
		Head: head, Tail: tail, GapOpen: e.GapOpen, GapBytes: e.Size() - int64(len(head)+len(tail)),
		GapLines: e.GapLines + newlines(e.Head) + newlines(e.Tail) - newlines(head) - newlines(tail),
	}
}
