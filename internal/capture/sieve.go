package capture

import (
	"bytes"

	"github.com/timebox/timebox/internal/excerpt"
)

// Filter picks lines, in the order of its fields. Its zero value keeps every line.
type Filter struct {
	// FirstLine and LastLine are a range of the stream's cleaned lines, counted from 1. 0 sets no bound.
	FirstLine, LastLine int64
	Grep                string
	Invert              bool
	// Context adds so many lines around each that Grep picks, with a line "--" between groups.
	// A line longer than [MaxLine] is never context.
	Context int
	Head    *int
	Tail    *int
}

const (
	byteOrderMark  = "\ufeff"
	groupSeparator = "--\n"
	// minContextBudget is held for the context before a match, however small the stream's room.
	minContextBudget = 256 << 10
)

// sieve applies all of a Filter but Tail to cleaned text.
type sieve struct {
	filter Filter
	grep   *Matcher
	budget int
	keep   func(text []byte)
	// skip counts the lines at the start that are passed over without counting as filtered.
	skip     int64
	dropMark bool // A byte-order mark is still to be looked for.

	lines int64 // Lines taken, counted only as far as a range needs.
	seen  int64 // Bytes offered to the filter, and added by it.
	taken int   // Lines that got past Head.

	// An overlong line waits here until Grep has seen all of it.
	long        *excerpt.Window
	longMatched bool
	longUnknown bool  // Grep gave up on a part of it.
	cutInside   int64 // Bytes dropped from the middle of such lines.

	// before holds the latest lines that were passed over, and passedOver counts the bytes of all since the last group.
	before     excerpt.Tail
	passedOver int64
	after      int // Lines of context that are still due.
	hasGroup   bool
}

// fork returns a sieve in the same state that gives its lines to keep, and leaves s alone.
func (s *sieve) fork(keep func(text []byte)) *sieve {
	fork := *s
	fork.keep, fork.before = keep, s.before.Clone()
	if s.long != nil {
		fork.long = s.long.Clone()
	}
	return &fork
}

// add takes the pieces described at [NewCleaner], and finish the unfinished last line.
func (s *sieve) add(text []byte) {
	text = s.applyRange(text)
	switch {
	case len(text) == 0:
	case s.grep == nil:
		s.applyHead(text)
	case s.long != nil || text[len(text)-1] != '\n':
		s.applyGrep(s.continueLongLine(text))
	default:
		s.applyGrep(text)
	}
}

func (s *sieve) finish(line []byte) {
	line = s.applyRange(line)
	switch {
	case s.grep == nil:
		s.applyHead(line)
	case s.long != nil:
		s.longMatched, s.longUnknown = s.longLineMatches(line)
		s.endLongLine(line)
	default:
		s.applyGrep(line)
	}
}

func (s *sieve) headFull() bool { return s.filter.Head != nil && s.taken >= *s.filter.Head }

func (s *sieve) applyRange(text []byte) []byte {
	if s.dropMark {
		text, s.dropMark = bytes.TrimPrefix(text, []byte(byteOrderMark)), false
	}
	text = text[s.advance(text, s.skip):]
	s.seen += int64(len(text))
	text = text[s.advance(text, s.filter.FirstLine-1):]
	if s.filter.LastLine > 0 {
		text = text[:s.advance(text, s.filter.LastLine)]
	}
	if s.headFull() {
		return nil
	}
	return text
}

// advance counts the lines of text up to line number last, and returns their length.
func (s *sieve) advance(text []byte, last int64) int {
	length, lines := firstLines(text, last-s.lines)
	s.lines += lines
	return length
}

// firstLines returns the length of up to n lines at the start of text, and the newlines in them.
func firstLines(text []byte, n int64) (length int, lines int64) {
	for ; lines < n; lines++ {
		end := bytes.IndexByte(text[length:], '\n')
		if end < 0 {
			return len(text), lines
		}
		length += end + 1
	}
	return length, lines
}

// lastLines returns up to n lines from the end of text.
func lastLines(text []byte, n int) []byte {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}

func (s *sieve) applyGrep(text []byte) {
	matching, other := s.pick, s.passOver
	if s.filter.Invert {
		matching, other = other, matching
	}
	from := 0
	examined := s.grep.search(text, func(start, end int) bool {
		other(text[from:start])
		matching(text[start:end])
		from = end
		return true
	})
	other(text[from:examined])
	if examined < len(text) {
		s.breakGroup()
	}
}

// pick keeps lines that Grep has chosen, after their context.
func (s *sieve) pick(lines []byte) {
	if s.filter.Context > 0 && len(lines) > 0 {
		context := lastLines(s.before.Bytes(), s.filter.Context)
		if len(context) == s.before.Limit {
			_, context, _ = bytes.Cut(context, []byte{'\n'})
		}
		if s.hasGroup && s.passedOver > int64(len(context)) {
			s.seen += int64(len(groupSeparator))
			s.applyHead([]byte(groupSeparator))
		}
		s.applyHead(context)
		s.before.Reset()
		s.passedOver, s.after, s.hasGroup = 0, s.filter.Context, true
	}
	s.applyHead(lines)
}

// passOver takes lines that Grep has not chosen, and that may be context.
func (s *sieve) passOver(lines []byte) {
	if s.filter.Context <= 0 {
		return
	}
	length, count := firstLines(lines, int64(s.after))
	s.applyHead(lines[:length])
	s.after -= int(count)
	s.passedOver += int64(len(lines) - length)
	s.before.Add(lastLines(lines[length:], s.filter.Context))
}

// breakGroup notes that lines were dropped that cannot be context.
func (s *sieve) breakGroup() {
	s.before.Reset()
	s.passedOver, s.after = s.passedOver+1, 0
}

func (s *sieve) applyHead(text []byte) {
	if s.filter.Head != nil {
		length, lines := firstLines(text, int64(*s.filter.Head-s.taken))
		text, s.taken = text[:length], s.taken+int(lines)
	}
	if len(text) > 0 {
		s.keep(text)
	}
}
