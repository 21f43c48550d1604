package capture

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	wordSize = 8
	// longestColour is more than the longest usual sequence, which sets two colours of 24 bits.
	longestColour = 64
)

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

// controlsIn returns 0 if no byte of word is ESC or less. Otherwise its lowest bit is in the first such byte.
func controlsIn(word uint64) uint64 {
	const ones = 0x0101010101010101
	return (word - (escape+1)*ones) &^ word & (0x80 * ones)
}

// plainLength counts the bytes at the start of raw that are greater than ESC.
func plainLength(raw []byte) (n int) {
	for ; n+wordSize <= len(raw); n += wordSize {
		if controls := controlsIn(binary.LittleEndian.Uint64(raw[n:])); controls != 0 {
			return n + bits.TrailingZeros64(controls)/8
		}
	}
	for n < len(raw) && raw[n] > escape {
		n++
	}
	return n
}

// stripColours is the quick way through lines whose only controls are colours, erasing to the end of
// the line, and CR before LF. It cleans whole lines from the start of raw into out, and stops at the first
// that needs more, or when out or raw is nearly used up. It returns the bytes read and written.
func stripColours(out, raw []byte) (read, written int) {
	for from, to := 0, 0; from+wordSize < len(raw) && to+wordSize < len(out); {
		word := binary.LittleEndian.Uint64(raw[from:])
		binary.LittleEndian.PutUint64(out[to:], word)
		controls := controlsIn(word)
		if controls == 0 {
			from, to = from+wordSize, to+wordSize
			continue
		}
		plain := bits.TrailingZeros64(controls) / 8
		from, to = from+plain, to+plain
		switch raw[from] {
		case '\n':
			from, to = from+1, to+1
			read, written = from, to
		case escape:
			length := colourLength(raw[from:])
			if length == 0 {
				return read, written
			}
			from += length
		case '\r':
			if from++; raw[from] != '\n' {
				return read, written
			}
		case backspace, bell:
			return read, written
		default:
			from, to = from+1, to+1
		}
	}
	return read, written
}

// colourLength returns the length of the escape sequence at the start of raw if it changes no text, else 0.
func colourLength(raw []byte) int {
	if len(raw) < len("\x1b[m") || raw[1] != '[' {
		return 0
	}
	if raw[2] == 'K' {
		return len("\x1b[K")
	}
	for i := 2; i < min(len(raw), longestColour); i++ {
		if raw[i] == 'm' {
			return i + 1
		} else if raw[i]-'0' > ';'-'0' {
			break
		}
	}
	return 0
}
