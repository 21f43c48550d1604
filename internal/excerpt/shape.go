package excerpt

import "bytes"

// A shape is the same for lines that differ only in their numbers, ids and spacing.
type shape uint32

func shapeOf(line []byte) shape {
	const prime = 16777619
	var sum, beforeWord uint32
	hexadecimal, hasDigit := true, false
	for _, b := range line {
		switch {
		case isLetter(b):
			sum, hexadecimal = (sum^uint32(b))*prime, hexadecimal && (b|0x20 <= 'f' || b == 'x')
		case isDigit(b):
			hasDigit = true
		default:
			if hexadecimal && hasDigit {
				sum = beforeWord
			}
			if b > ' ' {
				sum = (sum ^ uint32(b)) * prime
			}
			beforeWord, hexadecimal, hasDigit = sum, true, false
		}
	}
	if hexadecimal && hasDigit {
		sum = beforeWord
	}
	return shape(sum)
}

// differOnlyInDigits takes two lines of one length. It is quicker than comparing their shapes.
func differOnlyInDigits(a, b []byte) bool {
	const word = 8
	for at := 0; at < len(a); at += word {
		if at+word <= len(a) && string(a[at:at+word]) == string(b[at:at+word]) {
			continue
		}
		for i := at; i < min(at+word, len(a)); i++ {
			if a[i] != b[i] && (!isDigit(a[i]) || !isDigit(b[i])) {
				return false
			}
		}
	}
	return true
}

// openingOf returns the shape of a line up to the end of its first word, which the frames of a stack,
// the rows of a list and lines of routine progress have in common.
func openingOf(body []byte) shape {
	end := 0
	for end < len(body) && !isLetter(body[end]) {
		end++
	}
	for end < len(body) && isLetter(body[end]) {
		end++
	}
	return shapeOf(body[:end])
}

func isBlank(body []byte) bool { return len(bytes.TrimSpace(body)) == 0 }

// continues reports whether a line looks like more of the message before it: indented, blank, or part of a difference.
func continues(body []byte) bool {
	return len(body) == 0 || body[0] <= ' ' || body[0] == '+' || body[0] == '-' && !bytes.HasPrefix(body, []byte("--"))
}

// shapeCounts counts shapes in fixed memory. A shape whose slot is taken by another starts anew.
type shapeCounts [4096]struct {
	shape shape
	count uint32
}

// add returns how often the shape has now been seen.
func (c *shapeCounts) add(s shape) uint32 {
	slot := &c[uint32(s)*0x9e3779b1>>20]
	if slot.shape != s {
		slot.shape, slot.count = s, 0
	}
	slot.count++
	return slot.count
}
