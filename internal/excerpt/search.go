package excerpt

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"sync"
)

const (
	gramSize = 4
	hashBits = 15
)

// cueIndex finds where a cue may start, at the cost of one multiplication and one look-up a byte.
type cueIndex struct {
	// slots holds an index into groups, or 0. Slots share a group when there are too few.
	slots  [1 << hashBits]uint8
	groups [math.MaxUint8 + 1][]cue
}

var (
	sharedIndex = sync.OnceValue(func() *cueIndex { return newCueIndex(faint) })
	// narrowIndex lacks the weak cues, which are most of those that a log has.
	narrowIndex = sync.OnceValue(func() *cueIndex { return newCueIndex(fair) })
)

func newCueIndex(minWeight float32) *cueIndex {
	index, used := &cueIndex{}, 0
	for _, c := range cues() {
		if c.weight < minWeight {
			continue
		}
		slot := index.slotAt([]byte(c.text))
		if *slot == 0 {
			*slot = uint8(1 + used%math.MaxUint8)
			used++
		}
		index.groups[*slot] = append(index.groups[*slot], c)
	}
	return index
}

// eitherCase makes letters of both cases the same, and a few other bytes with them.
const eitherCase = 0x2020202020202020

// slot returns the slot for the four lowest bytes of a word that has had eitherCase applied.
func (x *cueIndex) slot(word uint64) *uint8 { return &x.slots[uint32(word)*0x9e3779b1>>(32-hashBits)] }

func (x *cueIndex) slotAt(text []byte) *uint8 {
	return x.slot(uint64(binary.LittleEndian.Uint32(text)) | eitherCase)
}

// next returns the first position from which a cue may start, and the cues that it could be.
func (x *cueIndex) next(text []byte, from int) (int, []cue) {
	// Eight bytes hold five grams.
	for ; from+8 <= len(text); from += 5 {
		w := binary.LittleEndian.Uint64(text[from:from+8]) | eitherCase
		if *x.slot(w)|*x.slot(w >> 8)|*x.slot(w >> 16)|*x.slot(w >> 24)|*x.slot(w >> 32) != 0 {
			break
		}
	}
	for ; from+gramSize <= len(text); from++ {
		if group := *x.slotAt(text[from:]); group != 0 {
			return from, x.groups[group]
		}
	}
	return len(text), nil
}

// matches yields each cue in text, with its position.
func (x *cueIndex) matches(text []byte) iter.Seq2[int, cue] {
	return func(yield func(int, cue) bool) {
		for at, group := x.next(text, 0); group != nil; at, group = x.next(text, at+1) {
			for _, c := range group {
				if hasPrefixFold(text[at:], c.text) && !yield(at, c) {
					return
				}
			}
		}
	}
}

// nextCuedLine returns the bounds of the first line from a line's start on that has a cue in it.
func (x *cueIndex) nextCuedLine(text []byte, from int) (start, end int, found bool) {
	for at := range x.matches(text[from:]) {
		at += from
		start, end = from+bytes.LastIndexByte(text[from:at], '\n')+1, len(text)
		if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
			end = at + n + 1
		}
		return start, end, true
	}
	return 0, 0, false
}

func hasPrefixFold(text []byte, lower string) bool {
	// The first bytes have been looked at, so the last one is likelier to differ.
	if len(text) < len(lower) || text[len(lower)-1]|0x20 != lower[len(lower)-1]|0x20 {
		return false
	}
	for i := range len(lower) {
		if b := text[i]; b != lower[i] && (!isUpper(b) || b|0x20 != lower[i]) {
			return false
		}
	}
	return true
}

func isUpper(b byte) bool  { return b-'A' < 26 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }
func isDigit(b byte) bool  { return b-'0' < 10 }
