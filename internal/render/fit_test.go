package render

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/testkit"
)

func crowded() report.Report {
	r := report.Unfinished(&report.Problem{Code: envelope.Timeout, Message: strings.Repeat("m", 300), Suggestion: strings.Repeat("s", 300)})
	r.Stdout, r.Stderr = &excerpt.Excerpt{Head: []byte(strings.Repeat("flood\n", 9999))}, &excerpt.Excerpt{Head: []byte("the error\n")}
	r.Envelope.Data.CompletedSteps = append(slices.Repeat([]string{strings.Repeat("x", 99)}, 49), "latest")
	return r
}

func fitted(t *testing.T, r report.Report, bound int) envelope.Envelope {
	t.Helper()
	e, page := Fit(r, Format{MaxOutput: bound}, nil)
	encoded := page.Result
	if err := testkit.Validate(encoded); err != nil || len(encoded) > bound {
		t.Fatalf("%v; %d bytes: %s", err, len(encoded), encoded)
	}
	return e
}

func TestOutputShrinksBeforeLists(t *testing.T) {
	if data := fitted(t, crowded(), 8000).Data; len(data.CompletedSteps) != 50 || *data.Stderr != "the error\n" {
		t.Errorf("got %+v", data)
	}
	if steps := fitted(t, crowded(), 2000).Data.CompletedSteps; len(steps) == 50 || steps[len(steps)-1] != "latest" {
		t.Errorf("got %q", steps)
	}
}

func TestTokenAndCodesAreNeverCut(t *testing.T) {
	r := crowded()
	r.Envelope.ResumeToken = strings.Repeat("t", 450)
	r.Envelope.Data.LastJSON = json.RawMessage(`{"a":"` + r.Envelope.ResumeToken + `"}`)
	if e := fitted(t, r, SmallestBound); e.ResumeToken != r.Envelope.ResumeToken || e.Data.LastJSON != nil || e.Warnings[0].Code != envelope.WarnJSONTooLarge {
		t.Errorf("got %+v", e)
	}
}
