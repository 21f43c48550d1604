package capture

import (
	"bytes"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

func (m *Matcher) required(re *syntax.Regexp) [][]byte {
	const maxNeedles = 8
	var needles [][]byte
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		m.folded = m.folded || fold
		if needle := searchable(re.Rune, fold); len(needle) > 0 {
			needles = [][]byte{needle}
		}
	case syntax.OpCapture, syntax.OpPlus:
		needles = m.required(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if candidate := m.required(part); shortest(candidate) > shortest(needles) {
				needles = candidate
			}
		}
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			candidate := m.required(branch)
			if needles = append(needles, candidate...); candidate == nil || len(needles) > maxNeedles {
				return nil
			}
		}
	}
	return needles
}

// searchable returns the longest run of a literal that a byte search is sure to find. U+FFFD also
// matches invalid bytes, and some letters, such as k and s, fold to characters outside ASCII.
func searchable(literal []rune, fold bool) []byte {
	var longest, run []byte
	for _, r := range literal {
		if r == utf8.RuneError ||
			fold && (r > unicode.MaxASCII || unicode.SimpleFold(unicode.ToLower(r)) > unicode.MaxASCII) {
			run = nil
			continue
		}
		if run = utf8.AppendRune(run, r); len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

func shortest(needles [][]byte) int {
	least := 0
	for i, needle := range needles {
		if i == 0 || len(needle) < least {
			least = len(needle)
		}
	}
	return least
}

func lowerASCII(into, text []byte) []byte {
	into = append(into[:0], text...)
	for i, b := range into {
		if b-'A' < 26 {
			into[i] = b + 'a' - 'A'
		}
	}
	return into
}

// nextNeedle returns the first position from which a needle starts, or len(text).
// found remembers each needle's next position, so that no stretch of text is searched twice.
func (m *Matcher) nextNeedle(text []byte, from int, found []int) int {
	if m.needles == nil {
		return from
	}
	first := len(text)
	for i, needle := range m.needles {
		if found[i] < from {
			found[i] = len(text)
			if n := index(text[from:], needle); n >= 0 {
				found[i] = from + n
			}
		}
		first = min(first, found[i])
	}
	return first
}

// index is bytes.Index, but leads with the byte of needle that is rarest at the start of a long text.
// bytes.Index leads with the first, and is ten times slower if every line has that.
func index(text, needle []byte) int {
	const sample = 2048
	if len(text) < 8*sample {
		return bytes.Index(text, needle)
	}
	if n := bytes.Index(text[:sample], needle); n >= 0 {
		return n
	}
	rare, fewest := 0, sample+1
	for i := range min(len(needle), 16) {
		if count := bytes.Count(text[:sample], needle[i:i+1]); count < fewest {
			rare, fewest = i, count
		}
	}
	for start := 0; ; start++ {
		n := bytes.Index(text[start+rare:], needle[rare:])
		if n < 0 {
			return -1
		}
		if start += n; bytes.HasPrefix(text[start:], needle) {
			return start
		}
	}
}
