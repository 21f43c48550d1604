package capture

import (
	"bytes"
	"slices"
)

// These methods edit the row that the cursor is on.

func (s *screen) column() int {
	text := s.current.text
	if s.cursor > len(text) {
		return cells(text) + s.cursor - len(text)
	}
	return cells(text[:s.cursor])
}

func (s *screen) moveTo(column int) {
	s.cursor = skipCells(s.current.text, 0, min(max(column, 0), maxColumn))
}

// write draws text over the row, and returns how much it took before the row became too long.
func (s *screen) write(text []byte) (taken int) {
	if blanks := s.cursor - len(s.current.text); blanks > 0 && len(text) > 0 {
		s.current.text = append(s.current.text, bytes.Repeat([]byte{' '}, blanks)...)
	}
	for taken < len(text) && len(s.current.text) < screenSize {
		part := text[taken:min(len(text), taken+screenSize-len(s.current.text))]
		end := min(skipCells(s.current.text, s.cursor, cells(part)), len(s.current.text))
		s.current.text = slices.Replace(s.current.text, s.cursor, end, part...)
		s.cursor, taken = s.cursor+len(part), taken+len(part)
	}
	return taken
}

func (s *screen) eraseToEnd() { s.current.text = s.current.text[:min(s.cursor, len(s.current.text))] }

func (s *screen) eraseRow() {
	s.cursor, s.current.text = min(s.column(), maxColumn), s.current.text[:0]
}

// eraseBelow keeps the rows, so that drawing on them again does not count as growth.
func (s *screen) eraseBelow() {
	s.eraseToEnd()
	for i := range s.below {
		s.below[i].text = nil
	}
	s.belowSize = 0
}

// apply carries out a control sequence, given its final byte and its number, which is 0 if it has none.
func (s *screen) apply(final byte, number int) {
	count := max(number, 1)
	switch final {
	case 'A':
		s.up(count)
	case 'B':
		s.down(count)
	case 'C':
		s.moveTo(s.column() + count)
	case 'D':
		s.moveTo(s.column() - count)
	case 'E':
		s.cursor = 0
		s.down(count)
	case 'F':
		s.cursor = 0
		s.up(count)
	case 'G':
		s.moveTo(count - 1)
	case 'J':
		// Clearing the whole screen is not followed: what a watcher printed before may be the failure.
		if number == 0 {
			s.eraseBelow()
		}
	case 'K':
		if number == 0 {
			s.eraseToEnd()
		} else {
			s.eraseRow()
		}
	}
}
