package excerpt

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// escapedNewlines prices text as JSON does, as far as these tests need.
func escapedNewlines(r rune) int {
	if r == '\n' {
		return 2
	}
	return utf8.RuneLen(r)
}

func TestCutCountsWhatIsMissing(t *testing.T) {
	w := NewWindow(100, 100)
	w.Add([]byte(strings.Repeat("12345678\n", 1000)))
	cut := w.Excerpt(nil).Cut(100, escapedNewlines)
	if want := "12345678\n[... 995 lines (8955 bytes) omitted ...]\n12345678\n12345678\n12345678\n12345678\n"; cut.Text != want || cut.Omitted != 8955 {
		t.Errorf("got %+v", cut)
	}
}
