package capture

import (
	"bytes"
	"slices"

	"github.com/timebox/timebox/internal/excerpt"
)

const (
	// tailFilterBudget is kept under a Tail filter, so that the start of the wanted lines is still known.
	tailFilterBudget = 1 << 20
	unfilteredLines  = 20
	unfilteredBudget = 4 << 10
)

// Options describe a Stream.
type Options struct {
	Filter Filter
	// Budget is how many bytes of output the stream must be able to fill.
	Budget int
	// Observe, if not nil, gets the cleaned text at once and before filtering, as described at
	// [NewCleaner]. That includes each frame of lines that are redrawn together.
	Observe func(text []byte)
	// FindFailures keeps the passages that [excerpt.Excerpt.CutToFailures] needs. It has no effect with a Filter.
	FindFailures bool
	// SkipLines leaves out so many cleaned lines at the start. The others keep their numbers.
	SkipLines int64
	// Columns is the width of the command's terminal, if it has one: the cursor moves by rows, and a
	// longer line takes several. The same bytes give the same lines only at the same width.
	Columns int
}

// Stream cleans, filters and bounds one stream of output.
type Stream struct {
	cleaner *Cleaner
	sieve   sieve
	kept    *excerpt.Window
	// unfiltered has the end of the text before the sieve. It is nil if the sieve lets all through.
	unfiltered *excerpt.Window
	// opening is the first raw bytes, under a filter.
	opening []byte
}

// NewStream returns a Stream. It fails only if the filter's pattern is invalid.
func NewStream(o Options) (*Stream, error) {
	s := &Stream{kept: newWindow(o), cleaner: NewCleaner(o.Observe)}
	s.cleaner.screen = &screen{settle: s.settle, columns: max(o.Columns, 0)}
	s.sieve = sieve{
		filter: o.Filter, budget: o.Budget, keep: s.kept.Add, skip: o.SkipLines,
		before: excerpt.Tail{Limit: max(o.Budget, minContextBudget)},
	}
	if s.HasFilter() || o.SkipLines > 0 {
		s.unfiltered = excerpt.NewWindow(0, unfilteredBudget)
	}
	if o.Filter.Grep != "" {
		grep, err := NewMatcher(o.Filter.Grep)
		if err != nil {
			return nil, err
		}
		s.sieve.grep, s.sieve.dropMark = grep, true
	}
	return s, nil
}

func newWindow(o Options) *excerpt.Window {
	switch {
	case o.Filter.Tail != nil:
		return excerpt.NewWindow(o.Budget, max(o.Budget, tailFilterBudget))
	case o.FindFailures && o.Filter == Filter{}:
		return excerpt.NewSearchingWindow(o.Budget, o.Budget)
	}
	return excerpt.NewWindow(o.Budget, o.Budget)
}

// HasFilter reports whether any line could be filtered out.
func (s *Stream) HasFilter() bool { return s.sieve.filter != Filter{} }

// Add takes the next raw bytes.
func (s *Stream) Add(raw []byte) {
	if s.HasFilter() {
		s.opening = append(s.opening, raw[:min(len(raw), openingSize-len(s.opening))]...)
	}
	s.cleaner.Add(raw)
	if s.sieve.grep != nil && !s.cleaner.editing() {
		// What is held back is searched in Excerpt, when time may be short.
		s.cleaner.screen.settleUnreachable()
	}
}

func (s *Stream) settle(text []byte) {
	if s.unfiltered != nil {
		s.unfiltered.Add(text)
	}
	s.sieve.add(text)
}

func newlines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// AbandonOn bounds the time that Grep takes in Add and Excerpt, as described at [Matcher.AbandonOn].
// A line that was not examined is dropped, also under Invert. Grep sees the last 32 KiB only in
// Excerpt, since they could still be redrawn, so abandon should stay open while there is time.
func (s *Stream) AbandonOn(abandon <-chan struct{}) {
	if s.sieve.grep != nil {
		s.sieve.grep.AbandonOn(abandon)
	}
}

// Abandoned reports whether Grep has given up on a line.
func (s *Stream) Abandoned() bool { return s.sieve.grep != nil && s.sieve.grep.Abandoned() }

// Pending returns the unfinished line that was written last. It is valid until the next Add.
func (s *Stream) Pending() []byte { return s.cleaner.Pending() }

// Growth returns a count that rises when the text grows, by new lines or by more on an unfinished
// one. It stays the same while one line or several are redrawn.
func (s *Stream) Growth() int64 { return s.cleaner.growth }

// Lines counts the finished lines of the cleaned text, whether or not they were skipped or filtered.
func (s *Stream) Lines() int64 {
	lines, _ := s.cleaner.unsettled()
	if s.unfiltered != nil {
		return s.unfiltered.Lines() + newlines(lines)
	}
	return s.kept.Lines() + newlines(lines)
}

// Shrink is [excerpt.Window.Shrink] for what the stream has kept.
func (s *Stream) Shrink(n int) bool { return s.kept.Shrink(n) }

// Excerpt returns the text so far, and whether a filter dropped any of it. The stream may go on.
func (s *Stream) Excerpt() (e excerpt.Excerpt, filtered bool) {
	if s.sieve.grep != nil {
		s.sieve.grep.work.renewGrace()
	}
	var rest []byte
	final := s.sieve.fork(func(text []byte) { rest = append(rest, text...) })
	lines, unfinished := s.cleaner.unsettled()
	if len(lines) > 0 {
		final.add(lines)
	}
	finished := len(rest)
	final.finish(unfinished)
	e = s.kept.ExcerptAfter(rest[:finished], rest[finished:])
	if e.GapBytes > 0 {
		// A line that was cut inside fills the window by itself, so there is always a gap to add to.
		e.GapBytes += final.cutInside
	}
	if final.grep == nil {
		e.FirstLine = max(final.skip+1, final.filter.FirstLine, 1)
	}
	if n := final.filter.Tail; n != nil && *n == 0 {
		e = excerpt.Excerpt{}
	} else if n != nil {
		e = e.LastLines(int64(*n))
	}
	return e, e.Size() < final.seen
}

// Unfiltered returns the last 20 lines before filtering. If they take more than 4 KiB, it returns that
// much, after a gap for all the rest. It is empty for a stream without a filter.
func (s *Stream) Unfiltered() excerpt.Excerpt {
	if !s.HasFilter() {
		return excerpt.Excerpt{}
	}
	lines, unfinished := s.cleaner.unsettled()
	all := s.unfiltered.ExcerptAfter(slices.Concat(lines, unfinished), nil)
	all.FirstLine = 1
	if last := all.LastLines(unfilteredLines); last.GapBytes == 0 {
		return last
	}
	return all
}

// FiltersUTF16 reports whether the stream has a filter and starts like UTF-16, in which that finds nothing.
func (s *Stream) FiltersUTF16() bool { return looksLikeUTF16(s.opening) }

// withoutByteOrderMark returns a function that passes text on to observe, if that is not nil, without a mark at its
// start.
func withoutByteOrderMark(observe func(text []byte)) func(text []byte) {
	if observe == nil {
		return nil
	}
	first := true
	return func(text []byte) {
		if first {
			text, first = bytes.TrimPrefix(text, []byte(byteOrderMark)), false
		}
		if len(text) > 0 {
			observe(text)
		}
	}
}
