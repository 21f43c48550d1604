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
	// leastRepeat is the shortest run of similar lines that is worth recording.
	leastRepeat = 8
)

// Passage is a stretch of a text that shows a failure, or lies next to one that does.
type Passage struct {
	// Offset and Line count the bytes and the newlines before Text.
	Offset int64  `json:"offset"`
	Line   int64  `json:"line"`
	Text   []byte `json:"text"`
	// MidLine means that Text starts inside a line.
	MidLine bool `json:"mid_line,omitempty"`
	// Score ranks the passages of one text.
	Score float32 `json:"score"`
}

func (p Passage) end() int64 { return p.Offset + int64(len(p.Text)) }

// Repeat is a run of near-identical lines that speak of failure.
type Repeat struct {
	// Line counts the newlines before the run.
	Line  int64 `json:"line"`
	Count int64 `json:"count"`
}

// scanner keeps the passages of a stream that most likely explain a failure.
type scanner struct {
	index *cueIndex
	frame []byte
	// latest waits for the score of the passage after it, whose context it may be.
	latest Passage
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
	for len(text) > 0 && s.latest.end() < SearchLimit {
		taken := min(len(text), frameSize-len(s.frame))
		s.frame, text = append(s.frame, text[:taken]...), text[taken:]
		if len(s.frame) == frameSize {
			s.scanFrame(2 * passageSize)
		}
	}
}

// scanFrame scans until no more than leave bytes are left.
func (s *scanner) scanFrame(leave int) {
	rest := s.frame
	for len(rest) > leave {
		length := passageLength(rest)
		s.scanPassage(rest[:length])
		rest = rest[length:]
	}
	s.frame = append(s.frame[:0], rest...)
}

func passageLength(text []byte) int {
	if len(text) <= passageSize {
		return len(text)
	}
	text = text[:min(len(text), 2*passageSize)]
	if n := bytes.IndexByte(text[passageSize:], '\n'); n >= 0 {
		return passageSize + n + 1
	}
	return breakPoint(text, passageSize)
}

// breakPoint returns where to end a piece of an overlong line: after its last space past least bytes.
func breakPoint(text []byte, least int) int {
	if n := bytes.LastIndexByte(text[least:], ' '); n >= 0 {
		return least + n + 1
	}
	return len(text) - UnfinishedRune(text)
}

func (s *scanner) scanPassage(text []byte) {
	previous := &s.latest
	next := Passage{
		Offset: previous.end(), Line: previous.Line + newlines(previous.Text),
		MidLine: len(previous.Text) > 0 && !endsLine(previous.Text),
	}
	score := s.scoreLines(text, next.Line)
	previous.Score = max(previous.Score, 0.7*score)
	s.offer(*previous)
	next.Text, next.Score = append(previous.Text[:0], text...), max(score, s.afterglow)
	s.latest, s.afterglow = next, max(0.8*score, 0.6*s.afterglow)
	if s.afterglow < faint/2 {
		s.afterglow = 0
	}
}

// scoreLines returns the best score among the lines, each divided by how often its shape has come.
func (s *scanner) scoreLines(text []byte, line int64) (best float32) {
	for from := 0; ; {
		start, end, found := s.index.nextCuedLine(text, from)
		if !found {
			return best
		}
		line += newlines(text[from:start])
		lineShape := shapeOf(text[start:end])
		count := s.shapes.add(lineShape)
		if count <= leastRepeat {
			best = max(best, s.index.judge(text[start:end]).score/float32(count))
		}
		if endsLine(text[:end]) {
			s.extendRun(lineShape, line)
		}
		from, line = end, line+1
		// In a flood of one message, most lines need no more than this look.
		for length := end - start; count > leastRepeat && from+length <= len(text); from, line = from+length, line+1 {
			if !differOnlyInDigits(text[start:end], text[from:from+length]) {
				break
			}
			s.extendRun(lineShape, line)
		}
	}
}

func (s *scanner) extendRun(lineShape shape, line int64) {
	if lineShape != s.runShape || line != s.run.Line+s.run.Count {
		s.endRun()
		s.run, s.runShape = Repeat{Line: line}, lineShape
	}
	s.run.Count++
}

func (s *scanner) endRun() {
	if s.run.Count < leastRepeat {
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
	final.frame, final.latest.Text = bytes.Clone(s.frame), bytes.Clone(s.latest.Text)
	final.best, final.repeats = slices.Clone(s.best), slices.Clone(s.repeats)
	for i := range final.best {
		final.best[i].Text = bytes.Clone(final.best[i].Text)
	}
	for _, text := range more {
		final.add(text)
	}
	final.scanFrame(0)
	final.offer(final.latest)
	final.endRun()
	slices.SortFunc(final.best, byOffset)
	return final.best, final.repeats
}

func byOffset(a, b Passage) int { return cmp.Compare(a.Offset, b.Offset) }

// bestPassages returns the passages of the highest scores that fit in room bytes, in their order.
func bestPassages(passages []Passage, room int) []Passage {
	ranked := slices.Clone(passages)
	slices.SortStableFunc(ranked, func(a, b Passage) int { return cmp.Compare(b.Score, a.Score) })
	var kept []Passage
	for _, p := range ranked {
		if len(p.Text) <= room {
			kept, room = append(kept, p), room-len(p.Text)
		}
	}
	slices.SortFunc(kept, byOffset)
	return kept
}
