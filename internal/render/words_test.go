package render

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/report"
)

// A CI system masks only whole secrets, so no page may show a part of one.
func TestNoPartOfASecretIsShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := "Z" + strings.Repeat("Q/Q+", rapid.SampledFrom([]int{10, 60, 300}).Draw(t, "length")) + "Z"
		phrase := rapid.SampledFrom([]string{"a.c:7: error: bad key %s ", "get /?key=%s&a=1 ", `{"key":"%s"},`}).Draw(t, "phrase")
		line := strings.Repeat("-", rapid.IntRange(0, 99).Draw(t, "shift")) + " " +
			strings.Repeat(strings.Replace(phrase, "%s", secret, 1), rapid.IntRange(1, 900).Draw(t, "times"))

		format := Format{MaxOutput: rapid.IntRange(SmallestBound, 9000).Draw(t, "bound"), Live: true, Annotate: true}
		options := capture.Options{Budget: format.Budget(), FindFailures: true}
		if rapid.Bool().Draw(t, "filtered") {
			options.Filter.Grep = "nothing"
		}
		stream, _ := capture.NewStream(options)
		stream.Add([]byte(line + "\n"))
		r := report.Success(&envelope.Data{Process: envelope.Process{Exit: &envelope.Exit{}}})
		if rapid.Bool().Draw(t, "failed") {
			r.Fail(&report.Problem{Code: envelope.CommandFailed, Message: line[:strings.Index(line, secret)+len(secret)]})
		}
		r.SetOutput(report.Capture(stream), report.Captured{})
		_, page := Fit(r, format, nil)

		for _, shown := range []string{string(page.Result), string(page.Verdict), r.Gist(240).Text, heartbeat.Beat{LastLine: line}.String()} {
			if masked := strings.ReplaceAll(shown, secret, "***"); strings.Contains(masked, "Q/") || strings.Contains(masked, "Q+") {
				t.Fatalf("a part is shown in %s", masked)
			}
		}
	})
}
