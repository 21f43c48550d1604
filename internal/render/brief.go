package render

import (
	"slices"

	"github.com/timebox/timebox/internal/excerpt"
)

// briefBound is the most that a success takes once it is cut at all.
const briefBound = 2000

// mayBeBrief reports whether output may be left out although it fits: the caller has chosen neither a bound
// nor lines, and the markers can give numbers to read it by.
func (f *fitter) mayBeBrief() bool {
	unnumbered := func(e *excerpt.Excerpt) bool { return e == nil || e.Size() > 0 && e.FirstLine == 0 }
	return f.format.MaxOutput == 0 && !f.format.Stable && !f.HasFilter && f.Output == nil &&
		!slices.ContainsFunc([]*excerpt.Excerpt{f.Stdout, f.Stderr}, unnumbered) && f.Envelope.Data.JSON == nil
}

// chooseBrief sets f.brief if that is allowed and worth a record, and saves the output then. fits means that all of
// it is within the bound.
func (f *fitter) chooseBrief(fits bool) {
	if !f.mayBeBrief() || f.save == nil && f.Envelope.Data.ID == "" || fits && (f.Unsaved > 0 || !f.isPadded()) {
		return
	}
	f.saveOutput()
	f.brief = f.Envelope.Data.ID != ""
	if f.brief && f.Envelope.OK {
		// Only output gives way, so a success with much else to say takes more.
		const minOutput = 600
		f.bound = min(f.bound, max(briefBound, f.frameSize()+minOutput))
	}
}

// isPadded reports whether output that fits has enough that tells nothing. That of a success may be data, unless it is
// of tests.
func (f *fitter) isPadded() bool {
	if f.Envelope.OK {
		return f.TestsPassed
	}
	// A record's id and the warning take about a third of this.
	const minSaving = 600
	saving := int64(0)
	options := withoutPadding(excerpt.CutOptions{Ranges: true}, *f.Stdout, *f.Stderr)
	for _, text := range []*excerpt.Excerpt{f.Stdout, f.Stderr} {
		saving += text.Size() - int64(len(text.CutToFailures(f.bound, f.renderer.cost, options).Text))
	}
	return saving >= minSaving
}

// withoutPadding adds that to the options for the texts of one run.
func withoutPadding(options excerpt.CutOptions, texts ...excerpt.Excerpt) excerpt.CutOptions {
	options.WithoutPadding = true
	options.Explained = slices.ContainsFunc(texts, excerpt.Excerpt.Explains)
	options.OfCoverage = slices.ContainsFunc(texts, excerpt.Excerpt.FailsForCoverage)
	return options
}

func (f *fitter) cutToWarnings(texts []excerpt.Excerpt, budget int) []excerpt.Cut {
	cut := func(i, share int) excerpt.Cut {
		return texts[i].CutToWarnings(share, f.renderer.cost, f.cutOptions(), f.TestsPassed)
	}
	needs := make([]int, len(texts))
	for i := range texts {
		needs[i] = cut(i, budget).Cost
	}
	return shareEqually(budget, needs, cut)
}
