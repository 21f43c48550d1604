package excerpt

import (
	"bytes"
	"cmp"
	"slices"
)

// SearchLimit is how far into a text failures are searched for. Beyond it, only the tail is.
const SearchLimit = 64 << 20

const (
	// The text is searched in frames of a fixed size, so that the way it arrives cannot matter.
	frameSize = 32 << 10
	// A passage is whole lines of at least passageSize bytes, or twice that much of a longer line.
	passageSize = 768
	maxPassages = 128
	maxRepeats  = 32
	// lookBack is how many passages before the report of a bad exit are kept with it.
	lookBack = 12
	// minRepeat is the shortest run of similar lines that is worth recording.
	minRepeat = 8
)

// Repeat is a run of near-identical lines that speak of failure.
type Repeat struct {
	// Line counts the newlines before the run.
	Line  int64
	Count int64
}

// scanner keeps the passages of a stream that most likely explain a failure.
type scanner struct {
	// index finds the lines that are worth judging.
	index *cueIndex
	// frame holds the text of the waiting passages, and then what is not yet scanned.
	frame []byte
	// frameOffset counts the bytes before frame.
	frameOffset int64
	// waiting are the latest passages, which may yet turn out to be the context of a failure. Their Text is not set.
	waiting []Passage
	// scanned is where the next passage starts.
	scanned place
	// afterglow is the score that the next passage has as context of those before it.
	afterglow float32
	best      []Passage
	// weakest is the index in best of the passage to give up next, once best is full.
	weakest  int
	shapes   shapeCounts
	run      Repeat
	runShape shape
	repeats  []Repeat
}

func newScanner() *scanner { return &scanner{index: sharedIndex(), frame: make([]byte, 0, frameSize)} }

func (s *scanner) add(text []byte) {
	for len(text) > 0 && s.scanned.offset < SearchLimit {
		taken := min(len(text), frameSize-len(s.frame))
		s.frame, text = append(s.frame, text[:taken]...), text[taken:]
		if len(s.frame) == frameSize {
			s.scanFrame(2 * passageSize)
		}
	}
}

// scanFrame scans until no more than leave bytes are left.
func (s *scanner) scanFrame(leave int) {
	for rest := s.frame[s.scanned.offset-s.frameOffset:]; len(rest) > leave; {
		length := passageLength(rest)
		s.scanPassage(rest[:length])
		rest = rest[length:]
	}
	s.release(lookBack)
	// From here on, a weak cue could hardly win a passage its place.
	if len(s.best) == maxPassages && s.best[s.weakest].Score > fair+warning {
		s.index = narrowIndex()
	}
}

// release offers all waiting passages but the last so many, and drops their text from the frame.
func (s *scanner) release(hold int) {
	count, from := max(0, len(s.waiting)-hold), 0
	for i, p := range s.waiting[:count] {
		end := s.scanned.offset
		if i+1 < len(s.waiting) {
			end = s.waiting[i+1].Offset
		}
		p.Text = s.frame[from : end-s.frameOffset]
		s.offer(p)
		from += len(p.Text)
	}
	s.waiting = append(s.waiting[:0], s.waiting[count:]...)
	s.frame, s.frameOffset = append(s.frame[:0], s.frame[from:]...), s.frameOffset+int64(from)
}

func (s *scanner) scanPassage(text []byte) {
	best := s.scoreLines(text, s.scanned.line)
	context, falls := 0.7*best.weight, float32(0.4)
	if best.closes {
		falls = 0.88
	}
	for i := len(s.waiting) - 1; i >= max(0, len(s.waiting)-lookBack) && context >= faint/2; i-- {
		s.waiting[i].Score, context = max(s.waiting[i].Score, context), context*falls
	}
	s.waiting = append(s.waiting, Passage{
		Offset: s.scanned.offset, Line: s.scanned.line,
		MidLine: s.scanned.midLine, Score: max(best.weight, s.afterglow),
	})
	s.scanned, s.afterglow = s.scanned.after(text), max(0.8*best.weight, 0.7*s.afterglow)
	if s.afterglow < faint/2 {
		s.afterglow = 0
	}
}

// scoreLines returns the best score among the lines, and whether one of them closes.
func (s *scanner) scoreLines(text []byte, line int64) (best verdict) {
	for from := 0; ; {
		start, end, found := s.index.nextCuedLine(text, from)
		if !found {
			return best
		}
		line += newlines(text[from:start])
		lineShape := shapeOf(text[start:end])
		count := s.shapes.add(lineShape)
		if count <= minRepeat {
			v := s.judge(text[start:end])
			best.weight, best.closes = max(best.weight, v.weight/float32(count)), best.closes || v.closes
		}
		if endsLine(text[:end]) {
			s.extendRun(lineShape, line)
		}
		from, line = end, line+1
		// In a flood of one message, most lines need no more than this look.
		for length := end - start; count > minRepeat && from+length <= len(text); from, line = from+length, line+1 {
			if !differOnlyInDigits(text[start:end], text[from:from+length]) {
				break
			}
			s.extendRun(lineShape, line)
		}
	}
}

// judge favours the first lines with each cue, so that many failures cannot crowd out the first.
func (s *scanner) judge(line []byte) verdict {
	const firstFew = 3
	line = withoutStamp(line)
	v := sharedIndex().judge(line, likelyBody(line))
	if v.clears {
		v.weight = warning
	}
	if v.weight >= fair && s.shapes.add(^shapeOf([]byte(v.cue))) <= firstFew {
		v.weight *= 1.5
	}
	return v
}

func (s *scanner) extendRun(lineShape shape, line int64) {
	if lineShape != s.runShape || line != s.run.Line+s.run.Count {
		s.endRun()
		s.run, s.runShape = Repeat{Line: line}, lineShape
	}
	s.run.Count++
}

func (s *scanner) endRun() {
	if s.run.Count < minRepeat {
		return
	}
	s.repeats = append(s.repeats, s.run)
	if len(s.repeats) > maxRepeats {
		slices.SortStableFunc(s.repeats, func(a, b Repeat) int { return cmp.Compare(b.Count, a.Count) })
		s.repeats = s.repeats[:maxRepeats]
	}
}

// offer keeps a copy of a passage if it is among the best.
func (s *scanner) offer(p Passage) {
	switch {
	case p.Score == 0 || len(p.Text) == 0:
		return
	case len(s.best) < maxPassages:
		p.Text = bytes.Clone(p.Text)
		s.best = append(s.best, p)
	case p.Score >= s.best[s.weakest].Score:
		p.Text = append(s.best[s.weakest].Text[:0], p.Text...)
		s.best[s.weakest] = p
	default:
		return
	}
	// Among equals, those in the middle go: the first failure and the last are the telling ones.
	s.weakest = len(s.best) - 1
	for i := min(maxPassages/8, s.weakest); i < len(s.best); i++ {
		if weaker(s.best[i], s.best[s.weakest]) {
			s.weakest = i
		}
	}
	for i := range min(maxPassages/8, len(s.best)) {
		if s.best[i].Score < s.best[s.weakest].Score {
			s.weakest = i
		}
	}
}

func weaker(a, b Passage) bool { return a.Score < b.Score || a.Score == b.Score && a.Offset < b.Offset }

// findings returns what would be found if the stream ended after more. The scanner may go on.
func (s *scanner) findings(more ...[]byte) ([]Passage, []Repeat) {
	final := *s
	final.frame, final.waiting = bytes.Clone(s.frame), slices.Clone(s.waiting)
	final.best, final.repeats = slices.Clone(s.best), slices.Clone(s.repeats)
	for i := range final.best {
		final.best[i].Text = bytes.Clone(final.best[i].Text)
	}
	for _, text := range more {
		final.add(text)
	}
	final.scanFrame(0)
	final.release(0)
	final.endRun()
	slices.SortFunc(final.best, byOffset)
	return final.best, final.repeats
}
