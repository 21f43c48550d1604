package render

import (
	"fmt"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/excerpt"
)

// cut makes the envelope of a report whose output does not fit.
func (f *fitter) cut() (envelope.Envelope, Page) {
	var streams []int
	var texts []excerpt.Excerpt
	for i, kept := range f.excerpts() {
		if kept != nil && kept.Size() > 0 {
			streams, texts = append(streams, i), append(texts, *kept)
		}
	}
	if len(streams) > 0 {
		f.saveOutput()
	}
	const leastPerStream = 80
	f.shrinkFrame(f.bound - leastPerStream*len(streams))
	cutter := f.cutEnds
	if f.choosesFailures() {
		cutter = f.cutToFailures
		for i := range texts {
			texts[i] = texts[i].Searched()
		}
	}
	for budget := f.bound - f.frameSize(); ; {
		var cuts [3]excerpt.Cut
		for i, cut := range cutter(texts, budget) {
			cuts[streams[i]] = cut
		}
		e := f.with(cuts)
		page := f.renderer.render(e)
		if page.size() <= f.bound || budget <= 0 {
			return e, page
		}
		budget -= page.size() - f.bound
	}
}

// choosesFailures is false where there is none to look for, or the caller has chosen lines itself.
func (f *fitter) choosesFailures() bool {
	return f.Envelope.Error != nil && f.Output == nil && !f.HasFilter
}

// cutOptions gives the markers line numbers where there is a record to read them from. Beside a live
// log, the envelope goes to a CI system too.
func (f *fitter) cutOptions() excerpt.CutOptions {
	return excerpt.CutOptions{Ranges: f.Envelope.Data.ID != "", WholeWords: f.format.Live}
}

// cutEnds keeps a head and a tail. Each text has an equal share of the budget, and what one does not
// need goes to the others.
func (f *fitter) cutEnds(texts []excerpt.Excerpt, budget int) []excerpt.Cut {
	cuts, need, order := make([]excerpt.Cut, len(texts)), make([]int, len(texts)), make([]int, len(texts))
	for i, text := range texts {
		order[i], need[i] = i, text.Need(f.bound, f.renderer.cost)
	}
	slices.SortStableFunc(order, func(a, b int) int { return need[a] - need[b] })
	for rank, i := range order {
		share := min(need[i], budget/(len(order)-rank))
		cuts[i] = texts[i].CutWith(share, f.renderer.cost, f.cutOptions())
		budget -= share
	}
	return cuts
}

func (f *fitter) cutToFailures(texts []excerpt.Excerpt, budget int) []excerpt.Cut {
	cuts := make([]excerpt.Cut, len(texts))
	for i, share := range excerpt.Shares(max(budget, 0), f.renderer.cost, texts...) {
		cuts[i] = texts[i].CutToFailures(share, f.renderer.cost, f.cutOptions())
	}
	return cuts
}

// truncationMessage says how to see the rest. onlyStderr means that stdout is whole.
func (f *fitter) truncationMessage(omitted, total int64, onlyStderr bool) string {
	return fmt.Sprintf("%d of %d bytes omitted%s", omitted, total, f.format.Caller.Say(f.advice(onlyStderr)))
}

func (f *fitter) advice(onlyStderr bool) string {
	numbered := slices.ContainsFunc([]*excerpt.Excerpt{f.Stdout, f.Stderr}, func(e *excerpt.Excerpt) bool { return e != nil && e.Size() > 0 && e.FirstLine != 0 })
	read := "`timebox proc output " + f.Envelope.Data.ID
	switch {
	case f.terse:
		return ""
	case f.Output != nil:
		return "; narrow it with --lines, --grep or --tail, or raise --max-output"
	case f.Envelope.Data.ID == "" && f.format.MayPassThrough:
		return "; raise --max-output, or use --passthrough"
	case f.Envelope.Data.ID == "":
		return "; raise --max-output"
	case f.format.MayPassThrough && f.Envelope.Error == nil:
		return "; search them with " + read + " --grep RE`, read a gap with --lines A-B, or use --passthrough"
	case !numbered:
		return "; search them with " + read + " --grep RE`"
	case onlyStderr:
		return "; read a gap with " + read + " --stream stderr --lines A-B`, or search with --grep"
	case f.Stderr != nil && f.Stderr.Size() > 0:
		return "; read a gap with " + read + " --lines A-B` (--stream stderr for that one's), or search with --grep"
	}
	return "; read a gap with " + read + " --lines A-B`, or search with --grep"
}
