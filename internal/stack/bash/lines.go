package bash

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// reach is how many lines a command may start before the one that bash names for it.
	reach      = 100
	maxExcerpt = 256 << 10
	maxMatches = 1024
)

// confirmLine is the line on which the command starts, or 0 if the script does not bear bash out.
// For a command of several lines, bash names any one of them. In a substitution its count is only
// near, so the command must be the only one of its kind there.
func confirmLine(script string, at progress) int {
	whole, lead := squeeze(at.command), squeeze(leadOf(at.command))
	if lead == "" || at.line <= 0 {
		return 0
	}
	near := excerptAround(script, at.line)
	var starts []int
	for from, matches := 0, 0; matches < maxMatches; matches++ {
		skipped := strings.Index(near.text[from:], lead)
		if skipped < 0 {
			break
		}
		start := from + skipped
		from = start + 1
		first, last := near.lineOf(start), near.lineOf(start+commonLength(near.text[start:], whole)-1)
		if at.within == inSubstitution || first <= at.line && at.line <= last {
			starts = append(starts, first)
		}
	}
	// The same command twice on one line is still one place.
	starts = slices.Compact(starts)
	if len(starts) != 1 {
		return 0
	}
	return starts[0]
}

// rewritten matches the first thing that bash may print otherwise than it was written: a redirection,
// a substitution, an array, or a quotation that it has decoded.
var rewritten = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s\d*&?[<>]|\$\(|=\(|'[^']*[\x00-\x1f]`)
})

// leadOf is the start of a printed command that must be in the script as it stands.
func leadOf(command string) string {
	found := rewritten().FindStringIndex(command)
	if found == nil {
		return command
	}
	lead := command[:found[0]]
	if command[found[0]] == '$' {
		lead += "$("
	}
	return lead
}

// squeeze drops what bash does not keep of a command's layout, and comments.
func squeeze(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		for word := range strings.FieldsSeq(line) {
			if word[0] == '#' {
				break
			}
			for i, b := range []byte(word) {
				if b != '\\' && b != ';' && (b != '$' || strings.HasPrefix(word[i:], "$(")) {
					kept.WriteByte(b)
				}
			}
		}
	}
	return kept.String()
}

// excerpt is a squeezed stretch of a script.
type excerpt struct {
	text      string
	firstLine int
	// ends has the offset in text after each line.
	ends []int
}

func excerptAround(script string, line int) excerpt {
	near := excerpt{firstLine: max(line-reach, 1)}
	var text strings.Builder
	number := 0
	for content := range strings.Lines(script) {
		number++
		if number < near.firstLine {
			continue
		}
		if number > line+reach {
			break
		}
		if text.Len()+len(content) > maxExcerpt {
			return excerpt{}
		}
		text.WriteString(squeeze(content))
		near.ends = append(near.ends, text.Len())
	}
	near.text = text.String()
	return near
}

func (e excerpt) lineOf(offset int) int {
	index, _ := slices.BinarySearch(e.ends, offset+1)
	return e.firstLine + index
}

func commonLength(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
