package capture

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	// screenSize is how far back the cursor can go: to the lines that start within so many bytes of the end.
	screenSize = 32 << 10
	// maxRows and maxColumn bound the cursor's moves, and with that their cost.
	maxRows   = 256
	maxColumn = 1024
)

// screen holds back the latest lines, since a program may move the cursor up and draw over them.
// Until one does, it only delays whole lines. After that it edits rows as a terminal would, until
// the cursor has passed the last of them.
type screen struct {
	// settle gets the text that can no longer change, in the pieces described at [NewCleaner].
	settle func(text []byte)
	// columns is the width at which lines wrap, or 0.
	columns int
	above   []byte
	// inLongLine means that fragments of the current line have already been settled.
	inLongLine bool

	editing bool
	current row
	// cursor is an offset in current.text. Past its end, each byte stands for a blank.
	cursor int
	// below holds the rows under the cursor, the lowest first.
	below     []row
	belowSize int
}

type row struct {
	text []byte
	// ended means that a newline follows. The last row has none, nor has one that wraps.
	ended bool
}

func (r row) appendTo(text []byte) []byte {
	text = append(text, r.text...)
	if r.ended {
		text = append(text, '\n')
	}
	return text
}

// add takes whole lines, or a fragment of an overlong one, while nothing is being edited.
func (s *screen) add(text []byte) {
	if s.inLongLine || text[len(text)-1] != '\n' {
		end := bytes.IndexByte(text, '\n') + 1
		s.inLongLine = end == 0
		if s.inLongLine {
			end = len(text)
		}
		s.settleFirst(len(s.above))
		s.settle(text[:end])
		text = text[end:]
	}
	if start := reachable(text); start > 0 {
		s.settleFirst(len(s.above))
		s.settle(text[:start])
		text = text[start:]
	}
	if len(s.above)+len(text) > 2*screenSize {
		s.settleUnreachable()
	}
	s.above = append(s.above, text...)
}

// reachable returns where the first line starts that the cursor could reach from the end of text.
func reachable(text []byte) int {
	from := len(text) - screenSize - 1
	if from < 0 {
		return 0
	}
	if n := bytes.IndexByte(text[from:], '\n'); n >= 0 {
		return from + n + 1
	}
	return bytes.LastIndexByte(text, '\n') + 1
}

func (s *screen) settleUnreachable() { s.settleFirst(reachable(s.above)) }

func (s *screen) settleFirst(n int) {
	if n > 0 {
		s.settle(s.above[:n])
		s.above = append(s.above[:0], s.above[n:]...)
	}
}

// beginEditing makes line the last row, if there is a row above it to go to.
func (s *screen) beginEditing(line []byte, returned bool) {
	s.settleUnreachable()
	if len(s.above) == 0 || len(line) > screenSize {
		return
	}
	s.editing, s.current, s.cursor = true, row{text: bytes.Clone(line)}, len(line)
	if returned {
		s.cursor = 0
	}
}

func (s *screen) up(rows int) {
	s.settleUnreachable()
	column := s.column()
	for ; rows > 0 && len(s.above) > 0 && len(s.below) < maxRows && s.belowSize < 2*screenSize; rows-- {
		s.below, s.belowSize = append(s.below, s.current), s.belowSize+len(s.current.text)
		text, ended := bytes.CutSuffix(s.above, []byte{'\n'})
		start := bytes.LastIndexByte(text, '\n') + 1
		start += skipCells(text[start:], 0, s.wraps(text[start:])*s.columns)
		s.current, s.above = row{bytes.Clone(text[start:]), ended}, s.above[:start]
	}
	s.moveTo(column)
}

func (s *screen) down(rows int) {
	column := s.column()
	for ; rows > 0 && len(s.below) > 0; rows-- {
		s.above = s.current.appendTo(s.above)
		s.current = s.takeBelow()
	}
	s.moveTo(column)
}

func (s *screen) takeBelow() row {
	next := s.below[len(s.below)-1]
	s.below, s.belowSize = s.below[:len(s.below)-1], s.belowSize-len(next.text)
	return next
}

// lineFeed reports whether it made a new row. That ends the editing.
func (s *screen) lineFeed() (grew bool) {
	for range min(s.wraps(s.current.text), len(s.below)) {
		s.takeBelow()
	}
	s.current.ended, s.cursor = true, 0
	if len(s.below) > 0 {
		s.down(1)
		return false
	}
	s.above, s.editing = s.current.appendTo(s.above), false
	return true
}

// midLine reports whether the cursor's row continues a line that wrapped.
func (s *screen) midLine() bool { return len(s.above) > 0 && s.above[len(s.above)-1] != '\n' }

// dropCurrent ends the editing without the cursor's row, which has grown too long to be part of a frame.
func (s *screen) dropCurrent() {
	s.current = row{}
	s.above = s.text()
	if s.midLine() {
		s.above = append(s.above, '\n')
	}
	s.editing, s.below, s.belowSize = false, nil, 0
}

// text returns all that is held. Blank rows at the end are what an erased frame left, and do not count.
func (s *screen) text() []byte {
	if !s.editing {
		return s.above
	}
	rows := append(slices.Clone(s.below), s.current)
	for len(rows) > 0 && len(rows[0].text) == 0 {
		rows = rows[1:]
	}
	if len(rows) == 1 && s.cursor > 0 {
		rows[0].ended = false // The cursor's own row is still being written.
	}
	text := bytes.Clone(s.above)
	for _, r := range slices.Backward(rows) {
		text = r.appendTo(text)
	}
	return text
}

// wraps counts the rows that a line takes beyond its first.
func (s *screen) wraps(line []byte) int {
	if s.columns == 0 || len(line) <= s.columns {
		return 0
	}
	return max(0, cells(line)-1) / s.columns
}

// cells counts characters, each taken to be one column wide.
func cells(text []byte) (n int) {
	for _, b := range text {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

// skipCells returns the offset that lies n characters after from, as if blanks followed text.
func skipCells(text []byte, from, n int) int {
	for ; n > 0 && from < len(text); n-- {
		for from++; from < len(text) && !utf8.RuneStart(text[from]); {
			from++
		}
	}
	return from + n
}
