package capture

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// Matcher finds the lines that match a regular expression. It first searches whole buffers for
// text that every match must contain, which is many times faster than trying each line.
type Matcher struct {
	*regexp.Regexp
	// needles are alternatives, one of which is in every match. Without any, each line is tried.
	needles [][]byte
	// folded means that the needles are lower-case and are searched for in lower-cased text.
	folded  bool
	lowered []byte
}

// NewMatcher compiles an RE2 pattern. A Matcher serves one goroutine.
func NewMatcher(pattern string) (*Matcher, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &Matcher{Regexp: compiled}
	m.needles = m.required(parsed.Simplify())
	if m.folded {
		for i, needle := range m.needles {
			m.needles[i] = lowerASCII(nil, needle)
		}
	}
	return m, nil
}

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
		if r == utf8.RuneError || fold && (r > unicode.MaxASCII || unicode.SimpleFold(unicode.ToLower(r)) > unicode.MaxASCII) {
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

// Lines yields the start and end of each matching line of text. The end is past the newline.
func (m *Matcher) Lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		haystack := text
		if m.folded && m.needles != nil {
			m.lowered = lowerASCII(m.lowered, text)
			haystack = m.lowered
		}
		found := make([]int, len(m.needles))
		for i := range found {
			found[i] = -1
		}
		for from := 0; from < len(text); {
			at := m.nextNeedle(haystack, from, found)
			if at == len(text) {
				return
			}
			start, end := from+bytes.LastIndexByte(text[from:at], '\n')+1, len(text)
			if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
				end = at + n
			}
			from = min(end+1, len(text))
			if m.Match(text[start:end]) && !yield(start, from) {
				return
			}
		}
	}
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

// Any reports whether a line of text matches.
func (m *Matcher) Any(text []byte) bool {
	for range m.Lines(text) {
		return true
	}
	return false
}
