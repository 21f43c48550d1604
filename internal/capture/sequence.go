package capture

import (
	"bytes"
	"strings"

	"github.com/timebox/timebox/internal/excerpt"
)

// maxSequence bounds an escape sequence, so that an unterminated one cannot swallow the output.
const maxSequence = 4096

type escapeState uint8

const (
	inText         escapeState = iota
	afterEscape                // ESC
	inIntermediate             // ESC ( ...
	inControl                  // ESC [ ...
	inString                   // ESC ] ... and the like
)

// sequence is the escape sequence that is being read.
type sequence struct {
	state    escapeState
	consumed int
	// argument is the last parameter byte of a control sequence, and number its parameter.
	argument byte
	number   int
	// compound means that the parameters are not one plain number.
	compound bool
}

// continueSequence reports whether b belongs to the escape sequence. If not, the sequence is over.
func (c *Cleaner) continueSequence(b byte) bool {
	state := c.state
	c.state = inText
	c.consumed++
	switch {
	case c.consumed > maxSequence, b == '\n', b == escape:
		return false
	case state == inString:
		if b != bell {
			c.state = inString
		}
	case b < ' ', b > '~':
		return false
	case state == inControl && b < '@':
		c.state, c.argument = inControl, b
		c.number, c.compound = min(10*c.number+int(b-'0'), maxColumn), c.compound || b-'0' > 9
	case state == inControl:
		c.applyToLine(b)
		c.applyToScreen(b)
	case b < '0':
		c.state = inIntermediate
	case state == afterEscape && b == '[':
		c.state = inControl
	case state == afterEscape && b == 'M':
		c.applyToScreen('A')
	case state == afterEscape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		c.state = inString
	}
	return true
}

// applyToLine acts on the sequences with which programs redraw a line.
func (c *Cleaner) applyToLine(final byte) {
	switch {
	case final == 'G' && c.consumed <= len("[1G") && c.argument <= '1':
		c.returned = true
	case final == 'K' && (c.returned || c.argument == '1' || c.argument == '2'):
		c.clearLine()
	case final == 'D':
		c.redrawn = c.redrawn || len(c.line) > 0
	}
	if final == 'G' || final == 'K' {
		c.returns.isMeter = true
	}
}

// applyToScreen acts on the sequences with which programs redraw several lines.
func (c *Cleaner) applyToScreen(final byte) {
	if c.screen == nil || c.compound {
		return
	}
	if !c.editing() && (final == 'A' || final == 'F') {
		c.emitBatch()
		c.screen.beginEditing(c.line, c.returned)
		c.lastRowDrawn = c.redrawn || len(c.line) > 0
	}
	if !c.editing() {
		return
	}
	c.screen.apply(final, c.number)
	if strings.IndexByte("ABEF", final) < 0 {
		return
	}
	if len(c.line) > 0 {
		c.batch = append(append(c.batch, c.line...), '\n')
	}
	c.beginLine()
	c.leaveFrame()
}

// Unsettled counts the bytes at the end of raw that begin a character or an escape sequence
// without finishing it. A reader that will come back for more should leave them for then.
func Unsettled(raw []byte) int {
	if start := bytes.LastIndexByte(raw, escape); start >= 0 {
		cleaner := NewCleaner(nil)
		if cleaner.Add(raw[start:]); cleaner.state != inText {
			return len(raw) - start
		}
	}
	return excerpt.UnfinishedRune(raw)
}
