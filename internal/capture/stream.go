package capture

import (
	"bytes"

	"github.com/timebox/timebox/internal/excerpt"
)

// Filter picks lines, in the order Grep, Head, Tail. Its zero value keeps every line.
type Filter struct {
	Grep   string
	Invert bool
	Head   *int
	Tail   *int
}

// tailFilterRoom is kept under a Tail filter, so that the start of the wanted lines is still known.
const tailFilterRoom = 1 << 20

// Stream cleans, filters and bounds one stream of output.
type Stream struct {
	cleaner *Cleaner
	filter  Filter
	grep    *Matcher
	room    int
	kept    *excerpt.Window
	seen    int64 // Cleaned bytes, before filtering.
	passed  int   // Lines that got past the Head filter.

	// An overlong line waits here until Grep has seen all of it.
	long        *excerpt.Window
	longMatched bool
	longUnknown bool  // Grep gave up on a part of it.
	cutInside   int64 // Bytes dropped from the middle of such lines.
}

// NewStream returns a Stream that keeps enough to fill room bytes. If observe is not nil, it
// gets the cleaned text before filtering, as described at [NewCleaner].
func NewStream(filter Filter, room int, observe func(text []byte)) (*Stream, error) {
	s := &Stream{filter: filter, room: room, kept: excerpt.NewWindow(room, room)}
	if filter.Tail != nil {
		s.kept = excerpt.NewWindow(room, max(room, tailFilterRoom))
	}
	if filter.Grep != "" {
		var err error
		if s.grep, err = NewMatcher(filter.Grep); err != nil {
			return nil, err
		}
	}
	s.cleaner = NewCleaner(func(text []byte) {
		if observe != nil {
			observe(text)
		}
		s.seen += int64(len(text))
		s.applyGrep(text)
	})
	return s, nil
}

// Add takes the next raw bytes.
func (s *Stream) Add(raw []byte) { s.cleaner.Add(raw) }

// AbandonOn bounds the time that Grep takes in Add and Excerpt, as described at [Matcher.AbandonOn].
// A line that was not examined is dropped, also under Invert.
func (s *Stream) AbandonOn(abandon <-chan struct{}) {
	if s.grep != nil {
		s.grep.AbandonOn(abandon)
	}
}

// Abandoned reports whether Grep has given up on a line.
func (s *Stream) Abandoned() bool { return s.grep != nil && s.grep.Abandoned() }

// Pending returns the unfinished last line. It is valid until the next Add.
func (s *Stream) Pending() []byte { return s.cleaner.Pending() }

func (s *Stream) headFull() bool { return s.filter.Head != nil && s.passed >= *s.filter.Head }

func (s *Stream) applyGrep(text []byte) {
	switch {
	case s.headFull():
		return
	case s.grep == nil:
		s.applyHead(text)
		return
	case s.long != nil || text[len(text)-1] != '\n':
		text = s.continueLongLine(text)
	}
	unmatched := 0
	examined := s.grep.search(text, func(start, end int) bool {
		if s.filter.Invert {
			s.applyHead(text[unmatched:start])
		} else {
			s.applyHead(text[start:end])
		}
		unmatched = end
		return true
	})
	if s.filter.Invert {
		s.applyHead(text[unmatched:examined])
	}
}

// continueLongLine takes the overlong line's part off the front of text and returns the rest.
func (s *Stream) continueLongLine(text []byte) []byte {
	if s.long == nil {
		s.long = excerpt.NewWindow(s.room, s.room)
	}
	part, rest, ended := bytes.Cut(text, []byte{'\n'})
	matched, known := s.longLineMatches(part)
	s.longMatched, s.longUnknown = matched, !known
	s.long.Add(part)
	if ended {
		if s.wanted(matched, known) {
			line, cut := s.longLine([]byte{'\n'})
			s.cutInside += cut
			s.applyHead(line)
		}
		s.long, s.longMatched, s.longUnknown = nil, false, false
	}
	return rest
}

// longLineMatches searches the next part of an overlong line, and its seam with the part before.
func (s *Stream) longLineMatches(part []byte) (matched, known bool) {
	const overlap = 512
	before := s.long.Latest()
	seam := append(bytes.Clone(before[max(0, len(before)-overlap):]), part[:min(len(part), overlap)]...)
	if s.longMatched {
		return true, true
	}
	matched, known = s.grep.any(part)
	if !matched && known && len(before) > 0 {
		matched, known = s.grep.any(seam)
	}
	return matched, matched || known && !s.longUnknown
}

func (s *Stream) wanted(matched, known bool) bool { return known && matched != s.filter.Invert }

func (s *Stream) longLine(end []byte) (line []byte, cut int64) {
	e := s.long.Excerpt(end)
	return append(e.Head, e.Tail...), e.GapBytes
}

func (s *Stream) applyHead(text []byte) {
	if s.filter.Head != nil {
		wanted := 0
		for line := range bytes.Lines(text) {
			if s.headFull() {
				break
			}
			wanted += len(line)
			if line[len(line)-1] == '\n' {
				s.passed++
			}
		}
		text = text[:wanted]
	}
	s.kept.Add(text)
}

// Excerpt returns the text so far, and whether a filter dropped any of it. The stream may go on.
func (s *Stream) Excerpt() (e excerpt.Excerpt, filtered bool) {
	pending, cut := s.Pending(), s.cutInside
	seen := s.seen + int64(len(pending))
	switch {
	case s.headFull():
		pending = nil
	case s.long != nil && s.wanted(s.longLineMatches(pending)):
		var dropped int64
		pending, dropped = s.longLine(pending)
		cut += dropped
	case s.long != nil, s.grep != nil && !s.wanted(s.grep.any(pending)):
		pending = nil
	}
	e = s.kept.Excerpt(pending)
	if e.GapBytes > 0 {
		// A line that was cut inside fills the window by itself, so there is always a gap to add to.
		e.GapBytes += cut
	}
	if n := s.filter.Tail; n != nil && *n == 0 {
		e = excerpt.Excerpt{}
	} else if n != nil {
		e = e.LastLines(int64(*n))
	}
	return e, e.Size() < seen
}
