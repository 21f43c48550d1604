package capture

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const slowPattern = `\w{1000}\d`

func closedChannel() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}

func TestASlowPatternIsAbandoned(t *testing.T) {
	for name, raw := range map[string]string{
		"one long line":    strings.Repeat("x", 900_000) + "\n",
		"unfinished line":  strings.Repeat("x", 900_000),
		"overlong line":    strings.Repeat("x", 2*MaxLine+5) + "\n",
		"many short lines": strings.Repeat(strings.Repeat("x", 200)+"\n", 5000),
	} {
		for _, invert := range []bool{false, true} {
			// A line that seemed to end where the search gave up would match the second branch.
			s, _ := NewStream(Options{Filter: Filter{Grep: slowPattern + `|^x{201,1000}$`, Invert: invert}, Budget: 4 << 20})
			s.AbandonOn(closedChannel())
			s.Add([]byte(raw))
			e, filtered := s.Excerpt()
			if !s.Abandoned() || !filtered || e.Size() > int64(len(raw)/2) {
				t.Errorf("%s, invert %v: abandoned %v, kept %d bytes", name, invert, s.Abandoned(), e.Size())
			}
		}
	}
}

func TestCheapWorkOutlivesAbandoning(t *testing.T) {
	m, _ := NewMatcher(slowPattern + "|ready")
	m.AbandonOn(closedChannel())
	if !m.Any([]byte("a\nready\n")) || m.Abandoned() {
		t.Error("gave up on two short lines")
	}
	if m.Any([]byte(strings.Repeat("x", MaxLine)+"1")) || !m.Abandoned() {
		t.Error("did not give up")
	}
	if !m.Any([]byte("ready")) {
		t.Error("gave up on a short line after a long one")
	}
}

func TestAnInterruptibleMatchAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SampledFrom([]string{`a(b+)`, `^(a)b`, `\b(a)`, `(é)$`, `b(x)?`, `(a|b) \B`}).Draw(t, "pattern")
		line := []byte(rapid.StringMatching(`[abé ]{0,6}`).Draw(t, "line"))
		m, _ := NewMatcher(pattern)
		m.AbandonOn(make(chan struct{}))
		m.stepsPerByte = stepsAtOnce + 1
		groups := regexp.MustCompile(pattern).FindSubmatch(line)
		if matched, _ := m.match(line); matched != (groups != nil) {
			t.Fatalf("matched: %v", matched)
		}
		want := line
		if groups != nil && groups[1] != nil {
			want = groups[1]
		}
		if got, _ := m.FirstGroup(line); string(got) != string(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// Any reports whether a line of text matches.
func (m *Matcher) Any(text []byte) bool {
	found, _ := m.any(text)
	return found
}
