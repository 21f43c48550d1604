package excerpt

import (
	"bytes"
	"iter"
	"strings"
)

const (
	longestMargin = 80
	// minMargin is how many lines must share a start for it to be a margin.
	minMargin = 8
)

// withoutStamp drops what a CI system or a logger puts in front of every line: dates, times and
// counters, as in "2026-01-02T03:04:05.678Z " or "#12 3.456 ". The line's own indentation stays.
func withoutStamp(line []byte) []byte {
	// The names of a job and a step may stand before a date, each followed by a tab.
	const names, date = 160, len("2006-01-02T")
	tab := bytes.Index(line[:min(len(line), names)], []byte("\t20"))
	if tab > 0 && tab+date < len(line) && line[tab+date] == 'T' {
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
		// One mark after a number makes an item of a list or a line of a difference.
		isItem := end == digits+1 && !isDigit(line[end-1])
		if digits == 0 || digits == end || isItem || end == len(line) || line[end] > ' ' {
			return line
		}
		if line[end] != ' ' {
			return line[end:]
		}
		line = line[end+1:]
	}
}

// findBodies gives each unit its text without a stamp or a margin. A margin is what a runner of several
// jobs puts before their lines, such as "web-1 | " or "[info] ". It is told from a label such as "error: "
// by starting most lines, or by having indented lines after it.
func findBodies(units []unit) {
	type use struct {
		lines   int
		indents bool
	}
	uses := map[shape]use{}
	for i := range units {
		u := &units[i]
		u.body = withoutStamp(u.text)
		for start, rest := range possibleMargins(u.body) {
			if isBlank(rest) {
				continue // Lines that merely end in a bracket have no margin.
			}
			key := shapeOf(start)
			uses[key] = use{uses[key].lines + 1, uses[key].indents || isIndented(withoutStamp(rest))}
		}
	}
	for i := range units {
		u := &units[i]
		for start, rest := range possibleMargins(u.body) {
			seen := uses[shapeOf(start)]
			if seen.lines >= minMargin && (seen.indents || seen.lines > len(units)/2) {
				u.body = withoutStamp(rest)
			}
		}
	}
}

// likelyBody finds the body of a line that is seen alone: only indentation after a margin gives that away.
func likelyBody(line []byte) []byte {
	for _, rest := range possibleMargins(line) {
		rest = withoutStamp(rest)
		if isIndented(rest) {
			return rest
		}
	}
	return line
}

// possibleMargins yields each start of a line that ends in a mark and a space, and the rest.
func possibleMargins(line []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(start, rest []byte) bool) {
		if isIndented(line) {
			return
		}
		for end := 1; end < min(len(line), longestMargin); end++ {
			if line[end] > ' ' || strings.IndexByte("|]:>=#!", line[end-1]) < 0 {
				continue
			}
			// A colon after a number ends a place in a file.
			if line[end-1] == ':' && end > 1 && (isDigit(line[end-2]) || line[end-2] == ')') {
				return
			}
			if !yield(line[:end], bytes.TrimPrefix(line[end:], []byte(" "))) {
				return
			}
		}
	}
}

func isIndented(line []byte) bool { return len(line) > 0 && (line[0] == ' ' || line[0] == '\t') }
