package excerpt

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/timebox/timebox/internal/text"
)

// Cost says how many bytes a character takes in an output format. It is never less than the
// character's own length, and is never asked about NUL.
type Cost func(rune) int

func (c Cost) of(r rune) int {
	if r == 0 {
		return c(utf8.RuneError)
	}
	return c(r)
}

// Cut is an excerpt made into valid text of a bounded size.
type Cut struct {
	Text string
	// Omitted counts the bytes that the marker in Text stands for.
	Omitted int64
	// Binary means that NUL or invalid UTF-8 was replaced.
	Binary bool
}

// Need returns how many bytes the whole text takes at that cost, or limit if that is less.
func (e Excerpt) Need(limit int, cost Cost) int {
	if e.GapBytes > 0 || e.Size() >= int64(limit) {
		return limit
	}
	whole := e.joined()
	if length, spent := prefixWithin(whole, limit, cost); length == len(whole) {
		return spent
	}
	return limit
}

// MayBeBinary reports whether a cut of the excerpt could need U+FFFD.
func (e Excerpt) MayBeBinary() bool {
	return !utf8.Valid(e.Head) || !utf8.Valid(e.Tail) || bytes.IndexByte(e.Head, 0) >= 0 || bytes.IndexByte(e.Tail, 0) >= 0
}

func (e Excerpt) joined() []byte { return append(e.Head[:len(e.Head):len(e.Head)], e.Tail...) }

// Cut returns text that takes at most room bytes at that cost: all of it if possible, else
// a head, a marker and a longer tail, cut at line ends where there are any. If room is too small
// even for the marker, the text is empty.
func (e Excerpt) Cut(room int, cost Cost) Cut {
	head, tail, lines := e.Head, e.Tail, newlines(e.Head)+e.GapLines+newlines(e.Tail)
	if e.GapBytes == 0 {
		whole := e.joined()
		if len(whole) <= room && fits(whole, room, cost) {
			valid, binary := toValid(whole)
			return Cut{Text: valid, Binary: binary}
		}
		head, tail = whole, whole
	}
	// The marker for everything is at least as long as the real one, with a newline on each side.
	room -= len(marker(e.Size(), lines+2, e.GapOpen)) + 2*cost('\n')
	if room < 0 {
		return Cut{Omitted: e.Size()}
	}
	length, _ := prefixWithin(head, room/3, cost)
	head = head[:length]
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 {
		head = head[:end+1]
	}
	_, spent := prefixWithin(head, room, cost)
	tail = wholeLines(tail, suffixWithin(tail, room-spent, cost))

	omitted := e.Size() - int64(len(head)+len(tail))
	out := bytes.Clone(head)
	if len(out) > 0 && out[len(out)-1] != '\n' {
		out = append(out, '\n')
	}
	out = append(out, marker(omitted, lines-newlines(head)-newlines(tail), e.GapOpen)...)
	valid, binary := toValid(append(append(out, '\n'), tail...))
	return Cut{Text: valid, Omitted: omitted, Binary: binary}
}

func marker(size, lines int64, open bool) string {
	count := text.Count(lines, "line", "lines")
	if lines == 0 && !open {
		count = strconv.FormatInt(size, 10) + " bytes"
	} else if !open {
		count += " (" + strconv.FormatInt(size, 10) + " bytes)"
	}
	return "[... " + count + " omitted ...]"
}

// wholeLines returns text from start on, moved forward to the start of a line if there is one.
func wholeLines(text []byte, start int) []byte {
	from := max(0, start-1)
	if n := bytes.IndexByte(text[from:], '\n'); n >= 0 && from+n+1 < len(text) {
		return text[from+n+1:]
	}
	for limit := start + utf8.UTFMax - 1; start < min(limit, len(text)) && !utf8.RuneStart(text[start]); {
		start++
	}
	return text[start:]
}

func fits(text []byte, room int, cost Cost) bool {
	length, _ := prefixWithin(text, room, cost)
	return length == len(text)
}

func prefixWithin(text []byte, room int, cost Cost) (length, spent int) {
	for length < len(text) {
		r, size := utf8.DecodeRune(text[length:])
		if spent+cost.of(r) > room {
			break
		}
		length, spent = length+size, spent+cost.of(r)
	}
	return length, spent
}

func suffixWithin(text []byte, room int, cost Cost) (start int) {
	for start = len(text); start > 0; {
		r, size := utf8.DecodeLastRune(text[:start])
		if room -= cost.of(r); room < 0 {
			break
		}
		start -= size
	}
	return start
}

// toValid replaces NUL and each byte of invalid UTF-8 with U+FFFD, and reports whether there were any.
func toValid(text []byte) (valid string, binary bool) {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return string(text), false
	}
	return string(bytes.Map(func(r rune) rune {
		if r == 0 {
			return utf8.RuneError
		}
		return r
	}, text)), true
}
