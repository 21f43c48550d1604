package excerpt

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/timebox/timebox/internal/text"
)

// A unit is what a cut keeps or leaves out as one: a line, or a piece of an overlong one.
type unit struct {
	from, to place
	text     []byte
	// body is text without what is put before every line.
	body []byte
	// bulk means that it is many lines at one end of a large cut, which are kept without a look.
	bulk bool
	// last means that the text ends with it.
	last  bool
	shape shape
	// cost is what text takes of the room.
	cost int
	verdict
	precedents
	// succeeds means that it reports a passing test, and endsStep that what came before it is over.
	succeeds, endsStep bool
	// score is its weight, less what its place and its precedents take from that.
	score float32
	// novelty falls from 1 with its precedents. distance is how far it parts the units on its two sides.
	novelty, distance float32
	// value orders the units for keeping.
	value float32
	// pinned means that it is kept for where it stands, whatever it says.
	pinned bool
	// padding means that it tells nothing, and copied that it repeats a kept unit.
	padding, copied bool
}

// words returns the text without the parts of words that it may have as a piece of an overlong line.
func (u *unit) words() []byte {
	return stretch{u.from, u.text}.betweenWords(u.from.midLine, u.to.midLine && !u.last, true).text
}

// runsOf yields the first and the last index of each run of units that follow one another and are alike.
func runsOf(units []unit, alike func(a, b *unit) bool) iter.Seq2[int, int] {
	return func(yield func(first, last int) bool) {
		first := 0
		for i := range units {
			if i+1 < len(units) && units[i].to == units[i+1].from && alike(&units[i], &units[i+1]) {
				continue
			}
			if !yield(first, i) {
				return
			}
			first = i + 1
		}
	}
}

// stretch is a known part of a text.
type stretch struct {
	from place
	text []byte
}

func (s stretch) end() int64 { return s.from.offset + int64(len(s.text)) }

// stretches returns the passages and so many bytes at each end, in order and without overlap.
func (e Excerpt) stretches(headSize, tailSize int) []stretch {
	tail := e.last(tailSize + 1)
	tailFrom := place{offset: e.Size() - int64(len(tail)), line: e.newlines() - newlines(tail)}
	if tailFrom.offset > 0 && len(tail) > 0 {
		// Only the byte before it tells whether a stretch starts a line.
		tailFrom, tail = tailFrom.after(tail[:1]), tail[1:]
	}
	all := []stretch{{text: e.first(headSize)}, {tailFrom, tail}}
	for _, p := range e.Passages {
		if p.Offset >= 0 && p.Offset <= e.Size()-int64(len(p.Text)) {
			all = append(all, stretch{place{p.Offset, p.Line, p.MidLine}, p.Text})
		}
	}
	slices.SortStableFunc(all, func(a, b stretch) int { return cmp.Compare(a.from.offset, b.from.offset) })
	var merged []stretch
	for _, s := range all {
		last := len(merged) - 1
		if last < 0 || s.from.offset > merged[last].end() {
			merged = append(merged, stretch{s.from, slices.Clip(s.text)})
		} else if s.end() > merged[last].end() {
			merged[last].text = append(merged[last].text, s.text[merged[last].end()-s.from.offset:]...)
		}
	}
	return merged
}

// withoutScraps drops the broken characters at a stretch's ends, and the broken lines unless they are long.
func (s stretch) withoutScraps(textSize int64, long int) stretch {
	if s.from.midLine {
		skip := bytes.IndexByte(s.text, '\n') + 1
		if skip == 0 || skip > long || skip == len(s.text) {
			for skip = 0; skip < min(len(s.text), utf8.UTFMax-1) && !utf8.RuneStart(s.text[skip]); {
				skip++
			}
		}
		s = stretch{s.from.after(s.text[:skip]), s.text[skip:]}
	}
	if s.end() < textSize {
		keep := bytes.LastIndexByte(s.text, '\n') + 1
		if keep == 0 || len(s.text)-keep > long {
			keep = len(s.text) - UnfinishedRune(s.text)
		}
		s.text = s.text[:keep]
	}
	return s
}

// betweenWords drops a word from each end at which the stretch was cut. Unless strict, an end stays
// if nothing would be left.
func (s stretch) betweenWords(cutAtStart, cutAtEnd, strict bool) stretch {
	if start := text.StartOfWords(s.text); cutAtStart && (strict || start < len(s.text)) {
		s = stretch{s.from.after(s.text[:start]), s.text[start:]}
	}
	if end := text.EndOfWords(s.text); cutAtEnd && (strict || end > 0) {
		s.text = s.text[:end]
	}
	return s
}

// layout says how a text is divided into units.
type layout struct {
	// longest is the size of the longest unit that is not bulk.
	longest int
	// reach is how many bytes at each end are looked at, past the bulk.
	reach int
	// bulkHead and bulkTail are the sizes of the bulk.
	bulkHead, bulkTail int
}

func (e Excerpt) units(l layout) []unit {
	var units []unit
	tailStart := e.Size() - int64(l.bulkTail)
	for _, s := range e.stretches(l.bulkHead+l.reach, l.bulkTail+l.reach) {
		s = s.withoutScraps(e.Size(), l.longest)
		for len(s.text) > 0 {
			u := unit{from: s.from, bulk: s.from.offset < int64(l.bulkHead) || s.from.offset >= tailStart}
			length := unitLength(s.text, l.longest)
			if s.from.offset >= tailStart {
				length = len(s.text)
			} else if u.bulk {
				length = min(len(s.text), l.bulkHead-int(s.from.offset))
			}
			u.text, u.to = s.text[:length], s.from.after(s.text[:length])
			u.last = u.to.offset == e.Size()
			units, s = append(units, u), stretch{u.to, s.text[length:]}
		}
	}
	return units
}

func unitLength(text []byte, longest int) int {
	if n := bytes.IndexByte(text[:min(len(text), longest+1)], '\n'); n >= 0 {
		return n + 1
	}
	if len(text) <= longest {
		return len(text)
	}
	return breakPoint(text[:longest], longest/2)
}
