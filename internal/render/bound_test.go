package render

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func TestAnyOutputFitsItsBoundInBothFormatsAndSteersNoTerminal(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
		rapid.SampledFrom([]string{"error: x\n", "\u009b\x7f\u202e", strings.Repeat("a line\n", 300), strings.Repeat("\x01", 500)}))
	rapid.Check(t, func(t *rapid.T) {
		format := Format{MaxOutput: rapid.IntRange(SmallestBound, 4000).Draw(t, "bound"), Text: rapid.Bool().Draw(t, "text")}
		filter := capture.Filter{Grep: rapid.SampledFrom([]string{"", "", "^no such line$"}).Draw(t, "grep")}
		var streams [2]report.Captured
		for i := range streams {
			stream, _ := capture.NewStream(capture.Options{Filter: filter, Budget: format.Budget(), FindFailures: true})
			stream.Add([]byte(strings.Join(rapid.SliceOfN(piece, 0, 20).Draw(t, "output"), "")))
			streams[i] = report.Capture(stream)
		}
		r := report.Unfinished(report.Problemf(envelope.Timeout, "timed out").Suggest(strings.Repeat("advice ", 30)))
		r.SetOutput(streams[0], streams[1])
		_, page := Fit(r, format, func() string { return "saved" })
		all := slices.Concat(page.Result, page.Stderr, page.Verdict)
		if len(all) > format.MaxOutput || !utf8.Valid(all) || bytes.ContainsFunc(all, steers) {
			t.Fatalf("%d bytes: %q", len(all), all)
		}
	})
}

func TestAPassingRunIsBriefAndSaysWhereTheRestIs(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"warning: é is unused\n", "error: as the test expects\n", strings.Repeat("ok 1 - a test\n", 300), strings.Repeat("\x01", 500),
	}))
	rapid.Check(t, func(t *rapid.T) {
		format := Format{Text: rapid.Bool().Draw(t, "text")}
		var streams [2]report.Captured
		for i, end := range []string{"\n9 passed in 0.1s\n", ""} {
			stream, _ := capture.NewStream(capture.Options{Budget: format.Budget(), FindFailures: true})
			stream.Add([]byte(strings.Join(rapid.SliceOfN(piece, 0, 20).Draw(t, "output"), "") + end))
			streams[i] = report.Capture(stream)
		}
		r := report.Success(&envelope.Data{})
		r.SetOutput(streams[0], streams[1])
		r.TestsPassed = true
		e, page := Fit(r, format, func() string { return "saved" })
		isCut := e.Data.Truncated != nil
		if page.size() > briefBound || !strings.HasSuffix(*e.Data.Stdout, "9 passed in 0.1s\n") || isCut != (e.Data.ID == "saved") {
			t.Fatalf("%d bytes: %q", page.size(), slices.Concat(page.Result, page.Stderr, page.Verdict))
		}
	})
}
