package render

import (
	"cmp"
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
	const minPerStream = 80
	f.shrinkFrame(f.bound - minPerStream*len(streams))
	cutter := f.cutEnds
	if f.choosesFailures() || f.brief {
		cutter = f.cutToFailures
		for i := range texts {
			texts[i] = texts[i].Searched()
		}
	}
	// A success may have a failure on its way, as "go test; echo $?" does.
	if f.brief && f.Envelope.OK && !slices.ContainsFunc(texts, excerpt.Excerpt.HasFailedStep) {
		cutter = f.cutToWarnings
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

// cutEnds keeps a head and a tail.
func (f *fitter) cutEnds(texts []excerpt.Excerpt, budget int) []excerpt.Cut {
	needs := make([]int, len(texts))
	for i, text := range texts {
		needs[i] = text.Need(f.bound, f.renderer.cost)
	}
	return shareEqually(budget, needs, func(i, share int) excerpt.Cut {
		return texts[i].CutWith(share, f.renderer.cost, f.cutOptions())
	})
}

// shareEqually cuts each text to an equal share of the budget. What one does not need goes to the others.
func shareEqually(budget int, needs []int, cut func(text, share int) excerpt.Cut) []excerpt.Cut {
	cuts, order := make([]excerpt.Cut, len(needs)), make([]int, len(needs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return needs[a] - needs[b] })
	for rank, i := range order {
		share := budget / (len(order) - rank)
		if needs[i] <= share {
			cuts[i] = cut(i, max(budget, needs[i]))
		} else {
			cuts[i] = cut(i, share)
		}
		budget -= min(needs[i], share)
	}
	return cuts
}

func (f *fitter) cutToFailures(texts []excerpt.Excerpt, budget int) []excerpt.Cut {
	budget = max(budget, 0)
	options := f.cutOptions()
	if f.brief {
		options = withoutPadding(options, texts...)
	}
	cuts, needs := make([]excerpt.Cut, len(texts)), make([]int, len(texts))
	for i, text := range texts {
		needs[i] = text.Need(budget, f.renderer.cost)
		if f.brief {
			cuts[i] = text.CutToFailures(budget, f.renderer.cost, options)
			needs[i] = cmp.Or(cuts[i].Cost, needs[i])
		}
	}
	for i, share := range excerpt.Shares(budget, needs, texts...) {
		if !f.brief || share < needs[i] {
			cuts[i] = texts[i].CutToFailures(share, f.renderer.cost, options)
		}
	}
	return cuts
}

// truncationMessage says how much is missing, and how to see it.
func (f *fitter) truncationMessage(cuts [3]excerpt.Cut) string {
	message := fmt.Sprintf("%d bytes omitted", cuts[0].Omitted+cuts[1].Omitted+cuts[2].Omitted)
	if f.terse {
		return message
	}
	id, advice := f.Envelope.Data.ID, "raise --max-output"
	numbered := slices.ContainsFunc([]*excerpt.Excerpt{f.Stdout, f.Stderr}, func(e *excerpt.Excerpt) bool {
		return e != nil && e.Size() > 0 && e.FirstLine != 0
	})
	switch read := "see `timebox proc output " + id; {
	case f.Output != nil:
		advice = "use --lines or --grep, or raise --max-output"
	case id == "":
	case !numbered:
		advice = read + " --grep RE`"
	case cuts[1].Omitted == 0:
		advice = read + " --lines A-B`"
	case cuts[0].Omitted == 0:
		advice = read + " --stream stderr --lines A-B`"
	default:
		advice = read + " --lines A-B` (or --stream stderr)"
	}
	if f.format.MayPassThrough && (id == "" || f.Envelope.OK && !f.TestsPassed) {
		advice += ", or use --passthrough"
	}
	return message + "; " + f.format.Caller.Say(advice)
}
