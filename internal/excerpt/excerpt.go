// Package excerpt keeps a bounded part of a cleaned text, and cuts that to the budget that an envelope has.
package excerpt

import (
	"bytes"
	"slices"

	"github.com/timebox/timebox/internal/text"
)

// Excerpt is the beginning and the end of a text, with a count of what lay between them.
type Excerpt struct {
	Head []byte
	Tail []byte
	// GapBytes is 0 when Head and Tail together are the whole text.
	GapBytes int64
	// GapLines counts the newlines in the gap.
	GapLines int64
	// GapOpen means that GapBytes is only a lower bound.
	GapOpen bool
	// FirstLine is the number that the text's first line has in its stream, counted from 1. It is 0
	// where the lines are not a stream's own in an unbroken row, as after a search, or that is not known.
	FirstLine int64
	// Passages and Repeats are what a search for failures found, in the gap or elsewhere.
	Passages []Passage
	Repeats  []Repeat
}

// Size is the length of the whole text.
func (e Excerpt) Size() int64 { return int64(len(e.Head)+len(e.Tail)) + e.GapBytes }

func newlines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

func endsLine(text []byte) bool { return len(text) > 0 && text[len(text)-1] == '\n' }

func (e Excerpt) newlines() int64 { return newlines(e.Head) + e.GapLines + newlines(e.Tail) }

func (e Excerpt) end() place { return place{e.Size(), e.newlines(), !endsLine(e.last(1))} }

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

// Ending returns what is known of the text after its gap, from a word's start on.
func (e Excerpt) Ending() []byte {
	if e.GapBytes > 0 {
		return e.Tail[text.StartOfWords(e.Tail):]
	}
	return join(e.Head, e.Tail)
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

// After leaves out the first n lines, as far as they lie in the head or in passages.
func (e Excerpt) After(n int64) Excerpt {
	start := place{}
	for line := range bytes.Lines(e.Head) {
		if start.line < n && endsLine(line) {
			start = start.after(line)
		}
	}
	rest := e
	rest.Head, rest.Passages, rest.Repeats = e.Head[start.offset:], nil, nil
	if e.FirstLine != 0 {
		rest.FirstLine += start.line
	}
	for _, p := range e.Passages {
		if p.Offset >= start.offset && p.Line+newlines(p.Text) > n {
			p.Offset, p.Line = p.Offset-start.offset, p.Line-start.line
			rest.Passages = append(rest.Passages, p)
		}
	}
	return rest
}

// LastLines reduces an excerpt to the last n lines of its text.
func (e Excerpt) LastLines(n int64) Excerpt {
	last := e.lastLines(n)
	last.Passages, last.Repeats = nil, nil
	if e.FirstLine != 0 {
		last.FirstLine = e.FirstLine + e.newlines() - last.newlines()
	}
	return last
}

func (e Excerpt) lastLines(n int64) Excerpt {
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

// Trim returns the excerpt with at most budget bytes at each end, and as many in the best passages
// from between them.
func (e Excerpt) Trim(budget int) Excerpt {
	head := e.first(budget)
	tail := e.last(int(min(int64(budget), max(0, e.Size()-int64(len(head))))))
	trimmed := Excerpt{
		Head: head, Tail: tail, GapOpen: e.GapOpen,
		GapBytes: e.Size() - int64(len(head)+len(tail)), FirstLine: e.FirstLine,
	}
	if trimmed.GapBytes == 0 {
		return trimmed
	}
	trimmed.GapLines = e.newlines() - newlines(head) - newlines(tail)
	e = e.Searched()
	inGap := slices.DeleteFunc(slices.Clone(e.Passages), func(p Passage) bool {
		return p.end() <= int64(len(head)) || p.Offset >= e.Size()-int64(len(tail))
	})
	trimmed.Passages, trimmed.Repeats = bestPassages(inGap, budget), e.Repeats
	return trimmed
}
