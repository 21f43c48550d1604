package excerpt

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/timebox/timebox/internal/text"
)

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
	_, spent, fits := e.whole(limit, newPrices(cost))
	if !fits {
		return limit
	}
	return spent
}

// MayBeBinary reports whether a cut of the excerpt could need U+FFFD.
func (e Excerpt) MayBeBinary() bool { return isBinary(e.Head) || isBinary(e.Tail) }

// whole returns all of the text and its cost, if there is no gap and it fits in room.
func (e Excerpt) whole(room int, p *prices) (all []byte, spent int, fits bool) {
	if e.GapBytes > 0 || e.Size() > int64(room) {
		return nil, 0, false
	}
	all = e.first(room)
	length, spent := p.prefixWithin(all, room)
	return all, spent, length == len(all)
}

// Cut returns text that takes at most room bytes at that cost: all of it if possible, else
// a head, a marker and a longer tail, cut at line ends where there are any. If room is too small
// even for the marker, the text is empty.
func (e Excerpt) Cut(room int, cost Cost) Cut {
	p := newPrices(cost)
	all, _, fits := e.whole(room, p)
	if fits {
		valid, binary := joinValid(all)
		return Cut{Text: valid, Binary: binary}
	}
	lines := newlines(e.Head) + e.GapLines + newlines(e.Tail)
	// The marker for everything is at least as long as the real one, with a newline on each side.
	room -= len(marker(e.Size(), lines+2, e.GapOpen)) + 2*cost('\n')
	if room < 0 {
		return Cut{Omitted: e.Size()}
	}
	head := e.first(room/3 + utf8.UTFMax)
	length, _ := p.prefixWithin(head, room/3)
	head = head[:length]
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 {
		head = head[:end+1]
	}
	_, spent := p.prefixWithin(head, room)
	tail := e.last(room - spent + utf8.UTFMax)
	tail = wholeLines(tail, p.suffixWithin(tail, room-spent))

	omitted := e.Size() - int64(len(head)+len(tail))
	gap := marker(omitted, lines-newlines(head)-newlines(tail), e.GapOpen) + "\n"
	if len(head) > 0 && head[len(head)-1] != '\n' {
		gap = "\n" + gap
	}
	valid, binary := joinValid(head, []byte(gap), tail)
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
