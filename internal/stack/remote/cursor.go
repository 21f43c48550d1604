package remote

import (
	"bytes"
	"encoding/binary"
)

// maxText bounds a string. Mangled names of templates come closest.
const maxText = 16 << 10

// Cursor decodes little-endian values one after another. After a read has failed all give zero, so
// checking Failed once at the end is enough.
type Cursor struct {
	memory *Memory
	next   uint64
	window []byte
	failed bool
}

// Position is the address of the next byte.
func (c *Cursor) Position() uint64 { return c.next }

// Failed reports whether any read has failed.
func (c *Cursor) Failed() bool { return c.failed }

// Fail makes all further reads fail. It is for a caller that finds the data malformed.
func (c *Cursor) Fail() { c.failed, c.window = true, nil }

// Before reports whether no read has failed and the cursor has not reached end.
func (c *Cursor) Before(end uint64) bool { return !c.failed && c.next < end }

// Skip moves forward without reading.
func (c *Cursor) Skip(size uint64) {
	if c.next+size < c.next {
		c.Fail()
	}
	c.next += size
	c.window = c.window[min(size, uint64(len(c.window))):]
}

func (c *Cursor) fill() bool {
	if len(c.window) == 0 && !c.failed {
		c.window = c.memory.restOfPage(c.next)
		c.failed = len(c.window) == 0
	}
	return !c.failed
}

// Bytes returns size bytes, which must not be changed, or nil.
func (c *Cursor) Bytes(size int) []byte {
	if c.fill() && size <= len(c.window) {
		data := c.window[:size:size]
		c.Skip(uint64(size))
		return data
	}
	data := make([]byte, 0, size)
	for len(data) < size && c.fill() {
		part := c.window[:min(size-len(data), len(c.window))]
		data = append(data, part...)
		c.Skip(uint64(len(part)))
	}
	if c.failed {
		return nil
	}
	return data
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if !c.fill() {
		return 0
	}
	b := c.window[0]
	c.window = c.window[1:]
	c.next++
	return b
}

// Unsigned reads a number of up to 8 bytes.
func (c *Cursor) Unsigned(size int) uint64 {
	if c.fill() && len(c.window) >= 8 {
		value := binary.LittleEndian.Uint64(c.window) & (1<<(8*size) - 1)
		c.window, c.next = c.window[size:], c.next+uint64(size)
		return value
	}
	var raw [8]byte
	copy(raw[:], c.Bytes(size))
	return binary.LittleEndian.Uint64(raw[:])
}

// U32 reads 4 bytes.
func (c *Cursor) U32() uint32 { return uint32(c.Unsigned(4)) }

// U64 reads 8 bytes.
func (c *Cursor) U64() uint64 { return c.Unsigned(8) }

// Varint reads an unsigned LEB128 number.
func (c *Cursor) Varint() uint64 {
	value, _ := c.varint()
	return value
}

// SignedVarint reads a signed LEB128 number.
func (c *Cursor) SignedVarint() int64 {
	value, bits := c.varint()
	unused := max(64-bits, 0)
	return int64(value) << unused >> unused
}

func (c *Cursor) varint() (value uint64, bits int) {
	const longest = 19 * 7 // Constants may have 128 bits.
	for bits < longest {
		b := c.U8()
		value |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return value, bits
		}
	}
	c.Fail()
	return 0, 0
}

// Text reads a NUL-terminated string.
func (c *Cursor) Text() string {
	text, ended := c.textUpTo(maxText)
	if !ended {
		c.Fail()
		return ""
	}
	return text
}

// textUpTo reads until it has passed a NUL or has limit bytes.
func (c *Cursor) textUpTo(limit int) (text string, ended bool) {
	for !ended && len(text) < limit {
		if !c.fill() {
			return "", false
		}
		var part []byte
		part, _, ended = bytes.Cut(c.window[:min(len(c.window), limit-len(text))], []byte{0})
		c.Skip(uint64(len(part)))
		text += string(part)
	}
	if ended {
		c.Skip(1)
	}
	return text, ended
}
