// Package capture turns a command's raw output into bounded, readable text.
//
// Bytes flow from a [Cleaner] through an optional [Filter] into a window that keeps a head and a
// tail. No result depends on how the bytes were split into writes.
package capture

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// MaxLine is the most that is held of one line. A longer line moves on in fragments of this size.
const MaxLine = 1 << 20

const (
	bell      = 0x07
	backspace = 0x08
	escape    = 0x1b
	// maxSequence bounds an escape sequence, so that an unterminated one cannot swallow the output.
	maxSequence = 4096
	maxBatch    = 128 << 10
)

type escapeState uint8

const (
	inText         escapeState = iota
	afterEscape                // ESC
	inIntermediate             // ESC ( ...
	inControl                  // ESC [ ...
	inString                   // ESC ] ... and the like
)

// Cleaner reduces terminal output to what a person would have seen: no escape sequences, and only
// the last state of a redrawn line. It leaves NUL and invalid UTF-8 alone.
type Cleaner struct {
	emit     func(text []byte)
	line     []byte
	returned bool // The cursor is at the start of line, so new text replaces it.
	state    escapeState
	consumed int  // Bytes of the current escape sequence.
	argument byte // The last parameter byte of a control sequence.
	batch    []byte
}

// NewCleaner returns a Cleaner that passes emit either whole lines, one or many, or text without any
// newline: a fragment of an overlong line or, on Flush, the unfinished last line.
// emit must not keep the slice.
func NewCleaner(emit func(text []byte)) *Cleaner { return &Cleaner{emit: emit} }

// Add takes the next bytes of the stream.
func (c *Cleaner) Add(raw []byte) {
	for len(raw) > 0 {
		chunk := raw[:min(len(raw), MaxLine)]
		raw = raw[len(chunk):]
		first, last := bytes.IndexByte(chunk, '\n'), -1
		if first >= 0 {
			last = bytes.LastIndexByte(chunk, '\n')
		}
		// A newline resets all state, so the whole lines between these two can pass as they are.
		c.interpret(chunk[:first+1])
		if lines := chunk[first+1 : last+1]; hasControl(lines) {
			c.interpret(lines)
		} else if len(lines) > 0 {
			c.emit(lines)
		}
		c.interpret(chunk[last+1:])
	}
}

// Pending returns the unfinished last line. It is valid until the next Add.
func (c *Cleaner) Pending() []byte { return c.line }

// Flush emits the unfinished last line.
func (c *Cleaner) Flush() {
	if len(c.line) > 0 {
		c.emit(c.line)
		c.line = c.line[:0]
	}
}

func hasControl(text []byte) bool { return ContainsByteOf(text, escape, '\r', backspace, bell) }

// ContainsByteOf makes one vectorised pass for each byte, over pieces that stay in the fastest cache.
// On long text that beats the single loop of bytes.ContainsAny many times over.
func ContainsByteOf(text []byte, set ...byte) bool {
	for piece := range slices.Chunk(text, 16<<10) {
		for _, b := range set {
			if bytes.IndexByte(piece, b) >= 0 {
				return true
			}
		}
	}
	return false
}

func (c *Cleaner) interpret(raw []byte) {
	if c.state == inText && !hasControl(raw) && bytes.IndexByte(raw, '\n') < 0 {
		c.print(raw)
		return
	}
	for len(raw) > 0 {
		if c.state != inText {
			if c.continueSequence(raw[0]) {
				raw = raw[1:]
			}
			continue
		}
		plain := 0
		for plain < len(raw) && raw[plain] > escape {
			plain++
		}
		c.print(raw[:plain])
		if raw = raw[plain:]; len(raw) > 0 {
			c.control(raw[:1])
			raw = raw[1:]
		}
	}
	c.emitBatch()
}

func (c *Cleaner) control(one []byte) {
	switch one[0] {
	case '\n':
		c.batch = append(append(c.batch, c.line...), '\n')
		if c.line, c.returned = c.line[:0], false; len(c.batch) >= maxBatch {
			c.emitBatch()
		}
	case '\r':
		c.returned = true
	case backspace:
		if _, size := utf8.DecodeLastRune(c.line); !c.returned {
			c.line = c.line[:len(c.line)-size]
		}
	case escape:
		c.state, c.consumed, c.argument = afterEscape, 0, 0
	case bell:
	default:
		c.print(one)
	}
}

func (c *Cleaner) print(text []byte) {
	if c.returned && len(text) > 0 {
		c.line, c.returned = c.line[:0], false
	}
	for len(c.line)+len(text) > MaxLine {
		room := MaxLine - len(c.line)
		c.line, text = append(c.line, text[:room]...), text[room:]
		c.emitBatch()
		c.Flush()
	}
	if len(c.line)+len(text) > max(cap(c.line), 64<<10) {
		// One step to the full size leaves less garbage than append's many.
		c.line = append(make([]byte, 0, MaxLine), c.line...)
	}
	c.line = append(c.line, text...)
}

func (c *Cleaner) emitBatch() {
	if len(c.batch) > 0 {
		c.emit(c.batch)
		c.batch = c.batch[:0]
	}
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
	case state == inControl:
		c.applyControl(b)
	case b < '0':
		c.state = inIntermediate
	case state == afterEscape && b == '[':
		c.state = inControl
	case state == afterEscape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		c.state = inString
	}
	return true
}

// applyControl acts on the sequences with which programs redraw a line.
func (c *Cleaner) applyControl(final byte) {
	switch {
	case final == 'G' && c.consumed <= len("[1G") && c.argument <= '1':
		c.returned = true
	case final == 'K' && (c.returned || c.argument == '1' || c.argument == '2'):
		c.line = c.line[:0]
	}
}

// Clean returns the cleaned form of a complete output.
func Clean(raw []byte) []byte {
	var out []byte
	cleaner := NewCleaner(func(text []byte) { out = append(out, text...) })
	cleaner.Add(raw)
	cleaner.Flush()
	return out
}

// Unsettled counts the bytes at the end of raw that begin a character or an escape sequence
// without finishing it. A reader that will come back for more should leave them for then.
func Unsettled(raw []byte) int {
	if start := bytes.LastIndexByte(raw, escape); start >= 0 {
		cleaner := NewCleaner(func([]byte) {})
		if cleaner.Add(raw[start:]); cleaner.state != inText {
			return len(raw) - start
		}
	}
	return unfinishedRune(raw)
}

func unfinishedRune(text []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(text); n++ {
		if tail := text[len(text)-n:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}
