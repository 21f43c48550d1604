package excerpt

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"
)

// Cost says how many bytes a character takes in an output format. It is never less than the
// character's own length, and is never asked about NUL.
type Cost func(rune) int

// prices is a Cost with its answers for ASCII looked up in advance.
type prices struct {
	// ascii has room for any byte, which spares a bounds check.
	ascii [256]int
	cost  Cost
}

func newPrices(cost Cost) *prices {
	p := &prices{cost: cost}
	p.ascii[0] = cost(utf8.RuneError)
	for r := rune(1); r < utf8.RuneSelf; r++ {
		p.ascii[r] = cost(r)
	}
	return p
}

func (p *prices) of(text []byte) int {
	_, spent := p.prefixWithin(text, math.MaxInt)
	return spent
}

const blockSize = 8

// ofBlock returns the cost of the first block of text if that is ASCII, and otherwise more than any room.
func (p *prices) ofBlock(text []byte) int {
	if len(text) < blockSize || binary.LittleEndian.Uint64(text)&0x8080808080808080 != 0 {
		return math.MaxInt
	}
	a, t := &p.ascii, (*[blockSize]byte)(text)
	return a[t[0]] + a[t[1]] + a[t[2]] + a[t[3]] + a[t[4]] + a[t[5]] + a[t[6]] + a[t[7]]
}

// prefixWithin returns the length and the cost of the longest start of text that fits in budget.
func (p *prices) prefixWithin(text []byte, budget int) (length, spent int) {
	for length < len(text) {
		if price := p.ofBlock(text[length:]); price < budget-spent {
			length, spent = length+blockSize, spent+price
			continue
		}
		price, size := 0, 1
		if b := text[length]; b < utf8.RuneSelf {
			price = p.ascii[b]
		} else {
			var r rune
			r, size = utf8.DecodeRune(text[length:])
			price = p.cost(r)
		}
		if spent+price > budget {
			break
		}
		length, spent = length+size, spent+price
	}
	return length, spent
}

// suffixWithin returns where the longest end of text starts that fits in budget.
func (p *prices) suffixWithin(text []byte, budget int) (start int) {
	for start = len(text); start > 0; {
		if price := p.ofBlock(text[max(0, start-blockSize):start]); price < budget {
			start, budget = start-blockSize, budget-price
			continue
		}
		price, size := 0, 1
		if b := text[start-1]; b < utf8.RuneSelf {
			price = p.ascii[b]
		} else {
			var r rune
			r, size = utf8.DecodeLastRune(text[:start])
			price = p.cost(r)
		}
		if price > budget {
			break
		}
		start, budget = start-size, budget-price
	}
	return start
}

// UnfinishedRune counts the bytes at the end of text that begin a character without finishing it.
func UnfinishedRune(text []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(text); n++ {
		if tail := text[len(text)-n:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}

func isBinary(text []byte) bool { return !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 }

// joinValid joins pieces of text. It replaces NUL and each byte of invalid UTF-8 with U+FFFD, and
// reports whether there were any.
func joinValid(pieces ...[]byte) (valid string, binary bool) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	var out strings.Builder
	out.Grow(size)
	for _, piece := range pieces {
		if isBinary(piece) {
			piece, binary = bytes.Map(replaceNUL, piece), true
		}
		out.Write(piece)
	}
	return out.String(), binary
}

func replaceNUL(r rune) rune {
	if r == 0 {
		return utf8.RuneError
	}
	return r
}
