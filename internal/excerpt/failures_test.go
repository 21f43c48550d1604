package excerpt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func excerptOf(text string, budget, chunkSize int) Excerpt {
	w := NewSearchingWindow(budget, budget)
	for chunk := range slices.Chunk([]byte(text), chunkSize) {
		w.Add(chunk)
	}
	e := w.Excerpt(nil)
	e.FirstLine = 1
	return e
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func buried(failure string) string {
	return numbered("ok %d - rejects an invalid token with an error\n", 2000) + failure + numbered("copying part %d\n", 5000)
}

var failures = []struct {
	text string
	at   Location
}{
	{
		"src/a.c: In function 'f':\nsrc/a.c:60:22: error: 'x' undeclared\n   60 |   return x;\n      |          ^\n",
		Location{"src/a.c", 60, 22, "src/a.c:60:22: error: 'x' undeclared"},
	},
	{
		"Traceback (most recent call last):\n  File \"run.py\", line 3, in <module>\n    main()\n  File \"app/db.py\", line 41, in main\n    load()\n" +
			"  File \"/opt/site-packages/conf.py\", line 9, in load\n    c['port']\nKeyError: 'port'\n",
		Location{"app/db.py", 41, 0, "KeyError: 'port'"},
	},
	{
		"=== RUN   TestSum\n    sum_test.go:15: got 4, want 3\n--- FAIL: TestSum (0.00s)\n=== RUN   TestNext\n    sum_test.go:30: opened\n",
		Location{"sum_test.go", 15, 0, "sum_test.go:15: got 4, want 3"},
	},
	{
		"error[E0308]: mismatched types\n --> src/lib.rs:8:16\n  |\n8 |  let x: u32 = \"a\";\n  |               ^^^\n",
		Location{"src/lib.rs", 8, 16, "error[E0308]: mismatched types"},
	},
	{
		"src/app.ts(7,13): error TS2345: Argument of the wrong type.\n",
		Location{"src/app.ts", 7, 13, "src/app.ts(7,13): error TS2345: Argument of the wrong type."},
	},
	{
		"TypeError: f is not a function\n    at call (/app/node_modules/x/i.js:1:2)\n    at main (/app/main.js:4:9)\n",
		Location{"/app/main.js", 4, 9, "TypeError: f is not a function"},
	},
	{
		" FAIL  a.test.js > adds\nAssertionError: expected [ 2 ] to equal [ 3 ]\n\n- Expected\n+ Received\n\n  [\n    1,\n-   3,\n+   2,\n  ]\n\n ❯ a.test.js:5:8\n",
		Location{"a.test.js", 5, 8, "AssertionError: expected [ 2 ] to equal [ 3 ]"},
	},
	{
		"/app/a.js\n  1:5  warning  'y' is never used  no-unused-vars\n  3:7  error    'x' is not defined  no-undef\n",
		Location{"/app/a.js", 3, 7, "3:7  error    'x' is not defined  no-undef"},
	},
	{
		"java.lang.AssertionError: expected:<3> but was:<4>\n\tat org.junit.Assert.fail(Assert.java:89)\n\tat CartTest.total(CartTest.java:30)\n",
		Location{"CartTest.java", 30, 0, "java.lang.AssertionError: expected:<3> but was:<4>"},
	},
	{"> Task :test FAILED\n\n* What went wrong:\nExecution failed for task ':test'.\n> There were failing tests.\n", Location{}},
	{"#9 4.120 E: Unable to locate package libfoo\n#9 ERROR: process did not complete successfully: exit code: 100\n", Location{}},
	{"not ok 7 - sum\n  expected: 3\n  actual: 4\n", Location{}},
	{"fatal: cannot reach db.example.com:5432: connection refused\n", Location{}},
}

func stamped(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("2026-01-02T03:04:05.1234567Z " + line)
	}
	return out.String()
}

func TestABuriedFailureIsKeptWhole(t *testing.T) {
	ofAJob := func(text string) string { return strings.ReplaceAll(stamped(text), "2026-", "ci\tTest\t2026-") }
	for _, failure := range failures {
		for _, dress := range []func(string) string{strings.Clone, stamped, ofAJob} {
			text := dress(buried(failure.text))
			streamed := excerptOf(text, 24_000, 4096)
			var stored Excerpt
			encoded, _ := json.Marshal(Excerpt{Head: []byte(text)}.Trim(8000))
			if err := json.Unmarshal(encoded, &stored); err != nil {
				t.Fatal(err)
			}
			for _, e := range []Excerpt{streamed, stored} {
				for _, budget := range []int{1500, 7000, 60_000} {
					if cut := e.CutToFailures(budget, escapedNewlines, CutOptions{Brief: budget == 1500}); !strings.Contains(cut.Text, dress(failure.text)) {
						t.Errorf("%q is not in %d bytes:\n%.2000s", failure.text, budget, cut.Text)
					}
				}
				if at, found := e.Location(); at != failure.at || found != (at != Location{}) {
					t.Errorf("got %+v, want %+v", at, failure.at)
				}
			}
		}
	}
}

func TestHarmlessLinesAreNoEvidence(t *testing.T) {
	for _, line := range []string{
		"cc -Werror -c error.c", "12 passed, 0 failed", "Failures: 0, Errors: 0", "test_handles_error PASSED", "  ✓ fails on a bad id",
		"added http-errors@2.0.0", "the step exited with 0", "test fails_early ... ok", "  12 | panic(err)", "12:30:45: started",
		"answered with status 200", "2/9 Test #2: fails early ....   Passed    0.01 sec",
	} {
		if evidence := (Excerpt{Head: []byte(line + "\n")}).Evidence(); evidence != 0 {
			t.Errorf("%q: %v", line, evidence)
		}
	}
}

func TestRepeatsGiveWayWithACount(t *testing.T) {
	noise := numbered("ERROR metrics: attempt %d cannot reach the collector\n", 3000)
	cut := excerptOf(noise+"ERROR migrate: column exists\n"+noise, 24_000, 4096).CutToFailures(7000, escapedNewlines, CutOptions{Ranges: true})
	if !strings.Contains(cut.Text, "column exists") || strings.Count(cut.Text, "collector") > 20 || !strings.Contains(cut.Text, " similar lines omitted: 3004-") {
		t.Errorf("got\n%s", cut.Text)
	}
}

func TestOnlyTheTailIsSearchedPastTheLimit(t *testing.T) {
	w := NewSearchingWindow(1000, 1000)
	mebibyte := bytes.Repeat([]byte(strings.Repeat(".", 63)+"\n"), 1<<14)
	for range SearchLimit>>20 - 1 {
		w.Add(mebibyte)
	}
	for _, text := range []string{string(mebibyte[64:]) + "error: within\n", string(mebibyte) + "error: beyond\n", string(mebibyte) + "error: last\n"} {
		w.Add([]byte(text))
	}
	got := w.Excerpt(nil).CutToFailures(2000, escapedNewlines, CutOptions{}).Text
	if !strings.Contains(got, "within") || strings.Contains(got, "beyond") || !strings.Contains(got, "last") {
		t.Errorf("got\n%s", got)
	}
}

func TestShares(t *testing.T) {
	routine, short := excerptOf(buried(""), 24_000, 4096), Excerpt{Head: []byte("error: x\n")}
	failed := excerptOf(buried(failures[1].text), 24_000, 4096)
	if got := Shares(8000, []int{8000, 8000}, routine, failed); got[0] < 2000 || got[1] < 5000 || got[0]+got[1] != 8000 {
		t.Errorf("with a failure in the second: %v", got)
	}
	if got := Shares(8000, []int{8000, 8000}, routine, routine); !slices.Equal(got, []int{4000, 4000}) {
		t.Errorf("with no failure: %v", got)
	}
	if got := Shares(8000, []int{8000, 10}, routine, short); !slices.Equal(got, []int{7990, 10}) {
		t.Errorf("with a short second: %v", got)
	}
}

var markerLine = regexp.MustCompile(`(?m)^\[\.\.\. (\d+) (?:similar )?(line|byte)s? omitted: (\d+)-(\d+) \.\.\.\]\n`)

// checkCut rebuilds the cut from the text: each kept part must stand where the markers before it say.
func checkCut(t *rapid.T, text string, cut Cut, firstLine int) {
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	at, omitted, rest := 0, 0, cut.Text
	follow := func(kept string, beforeMarker bool) {
		for i, r := range kept {
			own, size := utf8.DecodeRuneInString(text[at:])
			if beforeMarker && i == len(kept)-1 && own != '\n' {
				return // The newline is the marker's.
			}
			if size == 0 || replaceNUL(own) != r {
				t.Fatalf("%.60q is not at offset %d, where %.60q is", kept[i:], at, text[at:])
			}
			at += size
		}
	}
	for groups := markerLine.FindStringSubmatch(rest); groups != nil; groups = markerLine.FindStringSubmatch(rest) {
		kept, after, _ := strings.Cut(rest, groups[0])
		follow(kept, true)
		first := firstLine + strings.Count(text[:at], "\n")
		// A cut just before a newline looks like a cut just after it, but for its line number.
		if groups[2] == "byte" && at > 0 && text[at-1] == '\n' && first == number(groups[3])+1 {
			at, first = at-1, first-1
		}
		end := at + number(groups[1])
		if groups[2] == "line" {
			end = at
			for range number(groups[1]) {
				end += strings.IndexByte(text[end:], '\n') + 1
			}
		}
		if last := firstLine + strings.Count(text[:end-1], "\n"); end == at || first != number(groups[3]) || last != number(groups[4]) {
			t.Fatalf("%q stands for lines %d-%d", groups[0], first, last)
		}
		at, omitted, rest = end, omitted+end-at, after
	}
	if follow(rest, false); at != len(text) || cut.Omitted != int64(omitted) {
		t.Fatalf("the cut accounts for %d of %d bytes, and says %d are omitted, not %d", at, len(text), cut.Omitted, omitted)
	}
}

func TestACutIsTheTextWithItsGapsMarked(t *testing.T) {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{
			"\n", "error: é\n", "  at x.go:3:4: 😀\n", "FAIL ", "fine\n", "exit status 2\n", "\x00", "\xff\x80", "é", failures[1].text,
			"--- PASS: TestA (0.00s)\n", "a.c:1: warning: unused\n", " a.js | 75 | 50 | 100 | 100 | 2-8\n",
		}),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 30), func(b []byte) string { return string(b) }),
	)
	repeated := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(piece.Draw(t, "piece"), rapid.SampledFrom([]int{1, 1, 9, 300, 4000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(repeated, 3, 20).Draw(t, "text"), "")
		sizes := rapid.SampledFrom([]int{100, 180, 700, 7000, 24_000, 70_000})
		window, budget := sizes.Draw(t, "window"), sizes.Draw(t, "room")
		e := excerptOf(text, window, rapid.SampledFrom([]int{1, 100, 5000}).Draw(t, "chunk"))
		if !reflect.DeepEqual(e, excerptOf(text, window, len(text)+1)) {
			t.Fatal("the excerpt depends on the chunking")
		}
		e.FirstLine = rapid.SampledFrom([]int64{1, 998}).Draw(t, "first")
		if rapid.Bool().Draw(t, "trim") {
			e = e.Trim(sizes.Draw(t, "trimmed"))
		}
		options := CutOptions{Ranges: true, Brief: rapid.Bool().Draw(t, "brief")}
		options.WithoutPadding, options.Explained = rapid.Bool().Draw(t, "without padding"), rapid.Bool().Draw(t, "explained")
		cuts := []Cut{
			e.CutToFailures(budget, escapedNewlines, options),
			e.CutToWarnings(budget, escapedNewlines, options, rapid.Bool().Draw(t, "of tests")),
		}
		if budget <= len(e.Head) {
			cuts = append(cuts, e.CutWith(budget, escapedNewlines, options))
		}
		for _, cut := range append(cuts, e.CutToFailures(budget, escapedNewlines, CutOptions{})) {
			if spent := len(cut.Text) + strings.Count(cut.Text, "\n"); spent > budget || !utf8.ValidString(cut.Text) {
				t.Fatalf("%d bytes in a room of %d: %.200q", spent, budget, cut.Text)
			}
		}
		for _, cut := range cuts {
			checkCut(t, text, cut, int(e.FirstLine))
		}
	})
}

func BenchmarkScan(b *testing.B) {
	for name, format := range map[string]string{
		"routine": "2026-01-02T03:04:05Z INFO worker 7 finished item %d in 12ms\n",
		"prose":   "compiling the shared module %d with the default options and linking it into the test program\n",
		"errors":  "2026-01-02T03:04:05Z ERROR worker 7 cannot finish item %d\n",
	} {
		b.Run(name, func(b *testing.B) {
			text := []byte(numbered(format, 100_000))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				NewSearchingWindow(24_000, 24_000).Add(text)
			}
		})
	}
}

func BenchmarkCut(b *testing.B) {
	for _, budget := range []int{8000, 32 << 20} {
		e := excerptOf(strings.Repeat(buried(failures[1].text), 1+budget/60_000), budget, 1<<20)
		b.Run(fmt.Sprint("ends/", budget), func(b *testing.B) {
			for b.Loop() {
				e.Cut(budget, escapedNewlines)
			}
		})
		b.Run(fmt.Sprint("failures/", budget), func(b *testing.B) {
			for b.Loop() {
				e.CutToFailures(budget, escapedNewlines, CutOptions{})
			}
		})
	}
}

func TestEveryCueIsFound(t *testing.T) {
	for _, c := range cues() {
		found := false
		for _, match := range sharedIndex().matches([]byte(strings.ToUpper(c.text))) {
			found = found || match == c
		}
		if !found {
			t.Errorf("%q is not found", c.text)
		}
	}
}
