package report

import (
	"strings"
	"unicode/utf8"

	"github.com/timebox/timebox/internal/excerpt"
)

// Gist returns the lines of both streams that tell most of a failure, in about budget bytes.
func (r Report) Gist(budget int) (gist excerpt.Cut) {
	if r.Stdout == nil {
		return gist
	}
	streams := []excerpt.Excerpt{r.Stdout.Searched(), r.Stderr.Searched()}
	needs := []int{streams[0].Need(budget, utf8.RuneLen), streams[1].Need(budget, utf8.RuneLen)}
	for i, share := range excerpt.Shares(budget, needs, streams...) {
		// The gist has no stream's name, so only stdout's markers, which --lines assumes, give numbers.
		options := excerpt.CutOptions{Brief: true, WholeWords: true, Ranges: i == 0 && r.Envelope.Data.ID != ""}
		cut := streams[i].CutToFailures(share, utf8.RuneLen, options)
		if cut.Text != "" {
			gist.Text += strings.TrimSuffix(cut.Text, "\n") + "\n"
		}
		gist.Omitted, gist.Binary = gist.Omitted+cut.Omitted, gist.Binary || cut.Binary
	}
	return gist
}

// ShowGist makes the gist of a failed run this report's output.
func (r *Report) ShowGist(failed Report) {
	const budget = 900
	gist := failed.Gist(budget)
	r.Output, r.Envelope.Data.Truncated = &excerpt.Excerpt{Head: []byte(gist.Text)}, new(gist.Omitted > 0)
	if gist.Binary {
		r.WarnOfBinary()
	}
}

// WithholdOutput leaves the streams to the record, but for the gist of a failure.
func (r *Report) WithholdOutput() {
	if r.Envelope.Error != nil && r.Stdout != nil {
		r.ShowGist(*r)
	}
	r.Stdout, r.Stderr = nil, nil
}
