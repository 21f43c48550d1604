package capture

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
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
	// prefix is the text, if any, with which every match starts.
	prefix       []byte
	stepsPerByte int
	work         workLimit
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
	parsed = parsed.Simplify()
	program, err := syntax.Compile(parsed)
	if err != nil {
		return nil, err
	}
	prefix, _ := program.Prefix()
	// Each step of a search for groups also copies their bounds.
	m := &Matcher{Regexp: compiled, prefix: []byte(prefix), stepsPerByte: len(program.Inst) * (1 + program.NumCap/32)}
	m.needles = m.required(parsed)
	if m.folded {
		for i, needle := range m.needles {
			m.needles[i] = lowerASCII(nil, needle)
		}
	}
	return m, nil
}

// AbandonOn makes a slow search give up once abandon is closed. From then on each call returns within
// about 10 ms, and reports no match in the lines that it did not get to. Cheap searches still finish.
// The methods of the embedded Regexp are not covered.
func (m *Matcher) AbandonOn(abandon <-chan struct{}) { m.work.abandon = abandon }

// Abandoned reports whether a search has given up.
func (m *Matcher) Abandoned() bool { return m.work.abandoned }

// Lines yields the start and end of each matching line of text. The end is past the newline.
func (m *Matcher) Lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) { m.search(text, yield) }
}

// any also reports whether the answer is known, which it is unless the search gave up.
func (m *Matcher) any(text []byte) (found, known bool) {
	examined := m.search(text, func(int, int) bool {
		found = true
		return false
	})
	return found, found || examined == len(text)
}

// search calls yield as Lines does, and returns how much of text it examined.
func (m *Matcher) search(text []byte, yield func(start, end int) bool) (examined int) {
	m.work.beginCall()
	haystack := text
	if m.folded && m.needles != nil {
		m.lowered = lowerASCII(m.lowered, text)
		haystack = m.lowered
	}
	found := slices.Repeat([]int{-1}, len(m.needles))
	for from := 0; from < len(text); {
		at := m.nextNeedle(haystack, from, found)
		if at == len(text) {
			break
		}
		start, end := from+bytes.LastIndexByte(text[from:at], '\n')+1, len(text)
		if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
			end = at + n
		}
		from = min(end+1, len(text))
		matched, known := m.match(text[start:end])
		if !known {
			return start
		}
		if matched && !yield(start, from) {
			return from
		}
	}
	return len(text)
}

func (m *Matcher) match(line []byte) (matched, known bool) {
	steps := (len(line) + 1) * m.stepsPerByte
	if m.work.abandon == nil || steps <= stepsAtOnce {
		known = m.work.spend(steps)
		return known && m.Match(line), known
	}
	reader := m.metered(line)
	matched = m.MatchReader(reader)
	return matched && !reader.gaveUp, !reader.gaveUp
}

// FirstGroup returns what the first group matches in a line that Lines has just yielded, or the
// whole line if there is no such group. It fails only if it is abandoned.
func (m *Matcher) FirstGroup(line []byte) (group []byte, ok bool) {
	if m.NumSubexp() == 0 {
		return line, true
	}
	var bounds []int
	searched, steps := line, (len(line)+1)*m.stepsPerByte
	if m.work.abandon == nil || steps <= stepsAtOnce {
		bounds = m.FindSubmatchIndex(line)
	} else {
		reader := m.metered(line)
		searched = reader.rest
		bounds = m.FindReaderSubmatchIndex(reader)
		if reader.gaveUp {
			return nil, false
		}
	}
	if bounds == nil || bounds[2] < 0 {
		return line, true
	}
	return searched[bounds[2]:bounds[3]], true
}

// metered skips to where a match can first start, since package regexp cannot skip in a reader.
func (m *Matcher) metered(line []byte) *meteredReader {
	start := bytes.Index(line, m.prefix)
	if start < 0 {
		start = len(line)
	}
	return &meteredReader{rest: line[start:], work: &m.work, stepsPerByte: m.stepsPerByte}
}
