package capture

import (
	"bytes"

	"github.com/timebox/timebox/internal/excerpt"
)

// continueLongLine takes the overlong line's part off the front of text and returns the rest.
func (s *sieve) continueLongLine(text []byte) []byte {
	if s.long == nil {
		s.long = excerpt.NewWindow(s.budget, s.budget)
	}
	part, rest, ended := bytes.Cut(text, []byte{'\n'})
	s.longMatched, s.longUnknown = s.longLineMatches(part)
	s.long.Add(part)
	if ended {
		s.endLongLine([]byte{'\n'})
	}
	return rest
}

// longLineMatches searches the next part of an overlong line, and its seam with the part before.
func (s *sieve) longLineMatches(part []byte) (matched, unknown bool) {
	if s.longMatched {
		return true, false
	}
	const overlap = 512
	before := s.long.Latest()
	matched, known := s.grep.any(part)
	if !matched && known && len(before) > 0 {
		seam := append(bytes.Clone(before[max(0, len(before)-overlap):]), part[:min(len(part), overlap)]...)
		matched, known = s.grep.any(seam)
	}
	return matched, !matched && (!known || s.longUnknown)
}

func (s *sieve) endLongLine(end []byte) {
	if s.longUnknown || s.longMatched == s.filter.Invert {
		s.breakGroup()
	} else {
		line := s.long.Excerpt(end)
		s.cutInside += line.GapBytes
		s.pick(append(line.Head, line.Tail...))
	}
	s.long, s.longMatched, s.longUnknown = nil, false, false
}
