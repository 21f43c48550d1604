package v8

import (
	"encoding/binary"
	"io"
	"unicode/utf16"
)

// stretch is a run of characters in memory, each of one byte or of two.
type stretch struct {
	address uint64
	count   int
	wide    bool
}

func (s stretch) unitSize() int {
	if s.wide {
		return 2
	}
	return 1
}

func (v Value) textLength() int { return int(v.as(text).bits(12)) }

// appendStretches finds count characters of a string from the given one on. It gives fewer if the string is damaged.
func (v Value) appendStretches(found []stretch, from, count, depth int) []stretch {
	const formMask, sequential, joined, external, sliced, forwarded = 7, 0, 1, 2, 3, 5
	const oneByte, uncached, maxDepth = 8, 16, 64
	if count <= 0 || from < 0 || from+count > v.textLength() || depth > maxDepth {
		return found
	}
	number := v.instanceType()
	s, first, second := stretch{count: count, wide: number&oneByte == 0}, v.field(16), v.field(24)
	switch form := number & formMask; {
	case form == sequential:
		s.address = v.address() + 16
	case form == external && number&uncached == 0:
		s.address = second.word
	case form == sliced:
		return first.appendStretches(found, from+second.small(), count, depth+1)
	case form == forwarded:
		return first.appendStretches(found, from, count, depth+1)
	case form == joined:
		inFirst := min(count, max(0, first.textLength()-from))
		found = first.appendStretches(found, from, inFirst, depth+1)
		return second.appendStretches(found, max(0, from-first.textLength()), count-inFirst, depth+1)
	default:
		return found
	}
	s.address += uint64(from * s.unitSize())
	return append(found, s)
}

// Text returns a string, or the start of a long one. It is "" for anything else.
func (v Value) Text() string {
	const maxLength = 1024
	if v.kind() != text {
		return ""
	}
	decoded, known := v.heap.texts[v.word]
	if known {
		return decoded
	}
	var units []uint16
	for _, s := range v.appendStretches(nil, 0, min(v.textLength(), maxLength), 0) {
		c := v.heap.At(s.address)
		for range s.count {
			units = append(units, uint16(c.Unsigned(s.unitSize())))
		}
	}
	decoded = string(utf16.Decode(units))
	v.heap.texts[v.word] = decoded
	return decoded
}

// NotASCII stands for every other character in the result of [Value.Units].
const NotASCII = 0x80

// Units returns a string with one byte for each of its UTF-16 units, in which positions are counted. It is nil for one
// that is longer than limit, or cannot be read.
func (v Value) Units(limit int) []byte {
	if v.textLength() > limit {
		return nil
	}
	units, buffer := make([]byte, 0, v.textLength()), make([]byte, 32<<10)
	for _, s := range v.appendStretches(nil, 0, v.textLength(), 0) {
		// A source is too large for the Heap's own pages.
		source := io.NewSectionReader(v.heap.target, int64(s.address), int64(s.count*s.unitSize()))
		for left := s.count * s.unitSize(); left > 0; left -= len(buffer) {
			part := buffer[:min(left, len(buffer))]
			if v.heap.Err() != nil {
				return nil
			} else if _, err := io.ReadFull(source, part); err != nil {
				return nil
			}
			units = appendUnits(units, part, s.wide)
		}
	}
	if len(units) != v.textLength() {
		return nil
	}
	return units
}

func appendUnits(units, raw []byte, wide bool) []byte {
	for i := 0; i < len(raw); i++ {
		unit := uint16(raw[i])
		if wide {
			unit = binary.LittleEndian.Uint16(raw[i:])
			i++
		}
		units = append(units, byte(min(unit, NotASCII)))
	}
	return units
}
