// Package demangle gives the names in C++ and Rust symbols, without parameters or type arguments.
//
// The libraries that do all of it build their tables in an initialiser, which every call of timebox
// would pay for. The tests hold this one against one of them.
package demangle

import "strings"

// Limits on a symbol, on how deep its parts nest, and on how many are visited.
const longestSymbol, deepest, mostSteps = 4096, 128, 8192

// Name returns a symbol as it is if that is not mangled, or not in a way that is known here.
func Name(symbol string) string {
	var name string
	s := &scanner{text: symbol[min(2, len(symbol)):]}
	switch {
	case len(symbol) > longestSymbol:
	case strings.HasPrefix(symbol, "_Z"):
		name = s.cppName()
	case strings.HasPrefix(symbol, "_R"):
		name = s.rustPath()
	}
	if s.failed || name == "" {
		return symbol
	}
	return name
}

// scanner gives only zeros once it has failed.
type scanner struct {
	text         string
	at           int
	depth, steps int
	failed       bool
}

func (s *scanner) peek() byte {
	if s.failed || s.at >= len(s.text) {
		return 0
	}
	return s.text[s.at]
}

func (s *scanner) next() byte {
	b := s.peek()
	s.at++
	s.failed = b == 0
	return b
}

func (s *scanner) take(prefix string) bool {
	found := !s.failed && strings.HasPrefix(s.text[min(s.at, len(s.text)):], prefix)
	if found {
		s.at += len(prefix)
	}
	return found
}

// until reports whether there is more before a terminator, which it takes.
func (s *scanner) until(terminator string) bool { return !s.take(terminator) && !s.failed }

func (s *scanner) skipPast(terminator string) {
	for s.until(terminator) {
		s.next()
	}
}

// descend bounds the recursion. Its result must be called on the way back.
func (s *scanner) descend() (ascend func()) {
	s.depth, s.steps = s.depth+1, s.steps+1
	s.failed = s.failed || s.depth > deepest || s.steps > mostSteps
	return func() { s.depth-- }
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func (s *scanner) decimal() (n int) {
	if s.take("0") {
		return 0
	}
	for isDigit(s.peek()) && n <= longestSymbol {
		n = 10*n + int(s.next()-'0')
	}
	return n
}

func (s *scanner) letters(count int) string {
	if s.failed || s.at+count > len(s.text) {
		s.failed = true
		return ""
	}
	s.at += count
	return s.text[s.at-count : s.at]
}
