// Package capture turns a command's raw output into bounded, readable text.
//
// Bytes flow from a [Cleaner] over a screen, where they can still be redrawn, and through an optional
// [Filter] into a window that keeps a head and a tail. No result depends on how the bytes were split
// into writes.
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
	maxBatch  = 128 << 10
)

// Cleaner reduces terminal output to what a person would have seen: no escape sequences, and only
// the last state of a redrawn line. Lines that end in CR alone are kept; see [returns]. It leaves NUL and invalid UTF-8
// alone. It emits each line when it ends, and so every frame of lines that are redrawn together; [Stream] and [Clean]
// keep only the last.
type Cleaner struct {
	sequence
	observe  func(text []byte)
	line     []byte
	returned bool // The cursor is at the start of line, so new text replaces it.
	batch    []byte

	growth int64
	// redrawn means that some of line has been replaced, so that more text on it is no growth.
	redrawn bool
	// lastRowDrawn is the same for the row from which the cursor went up.
	lastRowDrawn bool

	returns returns
	// screen may be nil.
	screen *screen
}

// NewCleaner returns a Cleaner that passes emit either whole lines, one or many, or text without any
// newline: a fragment of an overlong line or, on Flush, the unfinished last line.
// A byte-order mark at the start is left out. emit must not keep the slice.
func NewCleaner(emit func(text []byte)) *Cleaner {
	return &Cleaner{observe: withoutByteOrderMark(emit)}
}

// Add takes the next bytes of the stream.
func (c *Cleaner) Add(raw []byte) {
	for len(raw) > 0 {
		chunk := raw[:min(len(raw), MaxLine)]
		raw = raw[len(chunk):]
		first, last := bytes.IndexByte(chunk, '\n'), -1
		if first >= 0 {
			last = bytes.LastIndexByte(chunk, '\n')
		}
		c.interpret(chunk[:first+1])
		c.addLines(chunk[first+1 : last+1])
		c.interpret(chunk[last+1:])
		c.emitBatch()
	}
}

// addLines takes whole lines. Outside a frame a newline resets all state, which allows two quick ways.
func (c *Cleaner) addLines(lines []byte) {
	if !c.editing() && !hasControl(lines) {
		c.emitBatch()
		c.growth, c.redrawn = c.growth+int64(len(lines)), c.redrawn && len(lines) == 0
		c.emit(lines)
		return
	}
	for len(lines) > 0 {
		if !c.editing() {
			c.batch = slices.Grow(c.batch, min(len(lines), maxBatch-len(c.batch)))
			read, written := stripColours(c.batch[len(c.batch):cap(c.batch)], lines)
			c.batch, lines = c.batch[:len(c.batch)+written], lines[read:]
			c.growth += int64(written)
			c.redrawn = c.redrawn && read == 0
		}
		end := bytes.IndexByte(lines, '\n') + 1
		c.interpret(lines[:end])
		lines = lines[end:]
	}
}

func (c *Cleaner) editing() bool { return c.screen != nil && c.screen.editing }

// emit passes text on. A screen that is being edited has been given it already.
func (c *Cleaner) emit(text []byte) {
	if len(text) == 0 {
		return
	}
	if c.observe != nil {
		c.observe(text)
	}
	if c.screen != nil && !c.screen.editing {
		c.screen.add(text)
	}
}

// unsettled returns the text that the screen has not settled: whole lines, and an unfinished one.
func (c *Cleaner) unsettled() (lines, unfinished []byte) {
	text := c.screen.text()
	if !c.editing() {
		lines, unfinished = c.returns.finish(c.line, c.returned)
		return append(slices.Clip(text), lines...), unfinished
	}
	end := bytes.LastIndexByte(text, '\n') + 1
	return text[:end], text[end:]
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
		plain := plainLength(raw)
		c.print(raw[:plain])
		if raw = raw[plain:]; len(raw) > 0 {
			c.control(raw[:1])
			raw = raw[1:]
		}
	}
}

func (c *Cleaner) control(one []byte) {
	switch one[0] {
	case '\n':
		c.lineFeed()
	case '\r':
		c.returned = true
		if c.editing() {
			c.screen.moveTo(0)
		}
	case backspace:
		if _, size := utf8.DecodeLastRune(c.line); !c.returned && size > 0 {
			c.line, c.redrawn = c.line[:len(c.line)-size], true
		}
		if c.editing() {
			c.screen.apply('D', 1)
		}
	case escape:
		c.sequence = sequence{state: afterEscape}
	case bell:
	default:
		c.print(one)
	}
}

func (c *Cleaner) lineFeed() {
	c.batch = append(append(c.batch, c.line...), '\n')
	c.beginLine()
	if len(c.batch) >= maxBatch || c.editing() {
		c.emitBatch()
	}
	if !c.editing() || c.screen.lineFeed() {
		c.growth++
	}
	c.leaveFrame()
}

func (c *Cleaner) beginLine() {
	c.line, c.returned, c.redrawn = c.line[:0], false, false
	c.returns.reset()
}

func (c *Cleaner) clearLine() { c.line, c.redrawn = c.line[:0], c.redrawn || len(c.line) > 0 }

// leaveFrame ends the editing when the cursor is back on an empty last row.
func (c *Cleaner) leaveFrame() {
	if !c.editing() {
		return
	}
	c.emitBatch()
	if s := c.screen; len(s.below) == 0 && len(s.current.text) == 0 && s.cursor == 0 && !s.midLine() {
		s.editing, c.redrawn = false, c.lastRowDrawn
	}
}

func (c *Cleaner) print(text []byte) {
	if c.editing() {
		taken := c.screen.write(text)
		c.extendLine(text[:taken])
		if text = text[taken:]; len(text) > 0 {
			c.screen.dropCurrent()
		}
	}
	c.extendLine(text)
}

func (c *Cleaner) extendLine(text []byte) {
	if len(text) == 0 {
		return
	}
	if c.returned {
		c.replaceLine()
	}
	if !c.redrawn && !c.editing() {
		c.growth += int64(len(text))
	}
	for len(c.line)+len(text) > MaxLine {
		budget := MaxLine - len(c.line)
		c.line, text = append(c.line, text[:budget]...), text[budget:]
		c.emitBatch()
		c.Flush()
	}
	if len(c.line)+len(text) > max(cap(c.line), 64<<10) {
		// One step to the full size leaves less garbage than append's many.
		c.line = append(make([]byte, 0, MaxLine), c.line...)
	}
	c.line = append(c.line, text...)
}

// replaceLine makes way for text that follows a CR. What stood there is kept if it was a line of its own.
func (c *Cleaner) replaceLine() {
	var lines []byte
	if !c.editing() {
		lines = c.returns.replace(c.line)
	}
	c.clearLine()
	c.returned = false
	if len(lines) > 0 {
		c.batch, c.redrawn = append(c.batch, lines...), false
		c.growth++
	}
	if len(c.batch) >= maxBatch {
		c.emitBatch()
	}
}

func (c *Cleaner) emitBatch() {
	c.emit(c.batch)
	c.batch = c.batch[:0]
}

// Clean returns the cleaned form of a complete output.
func Clean(raw []byte) []byte {
	var out []byte
	cleaner := NewCleaner(nil)
	cleaner.screen = &screen{settle: func(text []byte) { out = append(out, text...) }}
	cleaner.Add(raw)
	lines, unfinished := cleaner.unsettled()
	return append(append(out, lines...), unfinished...)
}
