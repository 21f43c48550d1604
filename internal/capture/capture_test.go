package capture

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func TestClean(t *testing.T) {
	for raw, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\n":   "red\n",
		"a\r\nb\r\r\n":             "a\nb\n",
		"10%\r50%\rdone\n":         "done\n",
		"last\r":                   "last",
		"spin\x1b[1G\x1b[0Kover\n": "over\n",
		"gone\r\x1b[K":             "",
		"kept\x1b[K\n":             "kept\n",
		"\x1b]0;title\x07a\x1b]8;;x\x1b\\b\x1b(Bc":               "abc",
		"\x1b]never ended\nnext\n":                               "\nnext\n",
		"a\nb\n\x1b[2A\x1b[2Kc\n\x1b[2Kd\n":                      "c\nd\n",
		"log\n1\n2\n\x1b[2F\x1b[Jdone\n":                         "log\ndone\n",
		"log\n1\n2\x1b[2K\x1b[1A\x1b[2K\x1b[Gend":                "log\nend",
		"x: wait\ny: wait\n\x1b[2A\x1b[2K\rx: ok\r\x1b[2Bnext\n": "x: ok\ny: wait\nnext\n",
		"got é 10 of 30\n\x1b[1A\x1b[6C25\n":                     "got é 25 of 30\n",
		"a\nb\n\x1b[2A":                                          "a\nb\n",
		"a\n\x1bMb\n":                                            "b\n",
		"top\x1b[5A!\n":                                          "top!\n",
		"error\n\x1b[2J\x1b[Hagain\n":                            "error\nagain\n",
		"é\bN\bNAME\a\t.":                                        "NAME\t.",
		strings.Repeat("redraw\r", 1<<18) + "end\n":              "end\n",
	} {
		if got := string(Clean([]byte(raw))); got != want {
			t.Errorf("%.40q: got %.40q, want %q", raw, got, want)
		}
	}
}

func filtered(t rapid.TB, filter Filter, budget int, raw string) excerpt.Excerpt {
	s, err := NewStream(Options{Filter: filter, Budget: budget})
	if err != nil {
		t.Fatal(err)
	}
	s.Add([]byte(raw))
	e, _ := s.Excerpt()
	return e
}

func TestFiltersAgreeWithTheSimpleWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The repetition reaches the search for long texts.
		raw := strings.Repeat(rapid.StringMatching(`([abAK\x{212a} ]{0,6}\n){0,12}`).Draw(t, "start"), rapid.SampledFrom([]int{1, 900}).Draw(t, "times")) +
			rapid.StringMatching(`[abAK\n]{0,12}`).Draw(t, "end")
		filter := Filter{
			Grep:   rapid.SampledFrom([]string{"ab", "^a", "b$", "^$", "(?i)ak", "aa|bK", "a.*A", `b\s`, "(ab)+|^K", "a?"}).Draw(t, "grep"),
			Invert: rapid.Bool().Draw(t, "invert"),
			Head:   rapid.Ptr(rapid.IntRange(0, 9), true).Draw(t, "head"), Tail: rapid.Ptr(rapid.IntRange(0, 9), true).Draw(t, "tail"),
		}
		pattern := regexp.MustCompile(filter.Grep)
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(raw)), func(line string) bool {
			return pattern.MatchString(strings.TrimSuffix(line, "\n")) == filter.Invert
		})
		if filter.Head != nil {
			lines = lines[:min(len(lines), *filter.Head)]
		}
		if filter.Tail != nil {
			lines = lines[max(0, len(lines)-*filter.Tail):]
		}
		kept := filtered(t, filter, 1<<20, raw)
		if got, want := string(kept.Head)+string(kept.Tail), strings.Join(lines, ""); got != want {
			t.Fatalf("got %.200q, want %.200q", got, want)
		}
	})
}

func TestAReplacementCharacterInAPatternMatchesAnInvalidByte(t *testing.T) {
	const matching = "caf\xe9 open\ncaf\uFFFD open\n"
	for _, pattern := range []string{"\uFFFD", "caf\uFFFD open", `(?i)CAF\x{FFFD}`, "closed|f\uFFFD"} {
		kept := filtered(t, Filter{Grep: pattern}, 1<<20, "cafe open\n"+matching)
		if got := string(kept.Head) + string(kept.Tail); got != matching {
			t.Errorf("%q: got %q", pattern, got)
		}
	}
}

func TestGrepSeesAllOfAnOverlongLine(t *testing.T) {
	for _, before := range []int{MaxLine - 3, 2*MaxLine + 7} {
		line := strings.Repeat("x", before) + "needle" + strings.Repeat("y", MaxLine) + "\n"
		if got := filtered(t, Filter{Grep: "needle"}, 100, "no\n"+line+"no\n").Size(); got != int64(len(line)) {
			t.Errorf("kept %d bytes, want %d", got, len(line))
		}
	}
}
