package engine

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func anyOutput() *rapid.Generator[[]byte] {
	piece := rapid.OneOf(
		rapid.SliceOfN(rapid.Byte(), 0, 40),
		rapid.Map(rapid.SampledFrom([]string{
			"\n", "\r", "\x1b[", "\x1b[31m", "\x1b]", "日本", "\u2028", `"\`, "42/100 ", "Phase 1/3: a\n", "Phase 2/3: b (5%)\n", "=== RUN   TestA\n",
			"--- PASS: TestA (0s)\n", `{"done":1,"total":4,"resume_token":"t","completed_steps":["x"]}` + "\n", "{\"a\":\"\xff\"}\n", `{"half`,
			`{"big":"` + strings.Repeat("j", 900) + "\"}\n", strings.Repeat("\x01", 300), strings.Repeat("a line\n", 300), strings.Repeat("Step 1/9: s\nStep 2/9: t\n", 40),
		}), func(s string) []byte { return []byte(s) }))
	return rapid.Map(rapid.SliceOfN(piece, 0, 30), func(pieces [][]byte) []byte { return bytes.Join(pieces, nil) })
}

func TestAnyOutputInAnyChunksGivesOneValidEnvelopeWithinItsBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		streams := [][]byte{anyOutput().Draw(t, "stdout"), anyOutput().Draw(t, "stderr")}
		format := render.Format{MaxOutput: rapid.IntRange(render.SmallestBound, 6000).Draw(t, "bound"), Indent: rapid.Bool().Draw(t, "indent")}
		encode := func(chunkSize int) []byte {
			o, err := newOutput(&Spec{Budget: format.Budget()})
			if err != nil {
				t.Fatal(err)
			}
			for stream, raw := range streams {
				for chunk := range slices.Chunk(raw, chunkSize) {
					o.add(stream, chunk)
				}
			}
			r := report.Unfinished(&report.Problem{Code: envelope.Timeout, Message: "timed out", Suggestion: strings.Repeat("advice ", 30)})
			o.collect(nil).addTo(&r)
			_, page := render.Fit(r, format, func() string { return "saved-123456" })
			return page.Result
		}
		whole, chunked := encode(1<<30), encode(rapid.IntRange(1, 200).Draw(t, "chunk size"))
		if err := testkit.Validate(whole); err != nil || len(whole) > format.MaxOutput || !bytes.Equal(whole, chunked) {
			t.Fatalf("%v; %d bytes:\n%s\nin chunks:\n%s", err, len(whole), whole, chunked)
		}
	})
}
