package excerpt

import (
	"bytes"
	"strings"
)

// withoutStamp drops what a CI system or a logger puts in front of every line: dates, times and
// counters, as in "2026-01-02T03:04:05.678Z " or "#12 3.456 ". The line's own indentation stays.
func withoutStamp(line []byte) []byte {
	// The names of a job and a step may stand before a date, each followed by a tab.
	const names, date = 160, len("2006-01-02T")
	if tab := bytes.Index(line[:min(len(line), names)], []byte("\t20")); tab > 0 && tab+date < len(line) && line[tab+date] == 'T' {
		line = line[tab+1:]
	}
	for {
		digits, end := 0, 0
		for ; end < len(line); end++ {
			if isDigit(line[end]) {
				digits++
			} else if strings.IndexByte("-:./,+TZ[]#", line[end]) < 0 {
				break
			}
		}
		if digits == 0 || digits == end || end == len(line) || line[end] != ' ' {
			return line
		}
		line = line[end+1:]
	}
}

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

// openingOf returns the shape of a line's first word, which lines of routine progress have in common.
func openingOf(line []byte) shape {
	first, _, _ := bytes.Cut(bytes.TrimSpace(withoutStamp(line)), []byte(" "))
	return shapeOf(first)
}

// continues reports whether a line looks like more of the message before it: indented, blank, or part of a difference.
func continues(line []byte) bool {
	line = withoutStamp(line)
	if bytes.HasPrefix(line, []byte("- ")) || bytes.HasPrefix(line, []byte("+ ")) {
		return true
	}
	return len(line) == 0 || line[0] == ' ' || line[0] == '\t' || line[0] == '\n'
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
