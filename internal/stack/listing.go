package stack

import "strings"

// Listings holds the lines of source files. They show what a printed stack leaves out, and are never reported.
type Listings struct {
	Target Target
	known  map[string][]string
}

// Around returns a file's lines before the given one, and those from it on. There are none if it has no such line.
func (l *Listings) Around(at Frame) (before, from []string) {
	const maxSize, maxFiles = 1 << 20, 64
	lines, known := l.known[at.File]
	if !known && len(l.known) < maxFiles {
		if l.known == nil {
			l.known = map[string][]string{}
		}
		lines = strings.Split(Content(l.Target, at.File, maxSize), "\n")
		l.known[at.File] = lines
	}
	if at.Line < 1 || at.Line > len(lines) {
		return nil, nil
	}
	return lines[:at.Line-1], lines[at.Line-1:]
}

// Line returns a frame's line without its indentation, or "".
func (l *Listings) Line(at Frame) string {
	_, from := l.Around(at)
	if from == nil {
		return ""
	}
	return strings.TrimSpace(from[0])
}

// Indentation counts the blanks and tabs with which a line starts.
func Indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
