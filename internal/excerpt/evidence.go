package excerpt

import (
	"cmp"
	"regexp"
	"slices"
)

// scored returns the units at the two ends and in the passages, with their scores.
func (e Excerpt) scored() []unit {
	units := e.Searched().units(layout{longest: longestUnit, reach: minReach})
	readUnits(units)
	scoreUnits(units, e.Size())
	return units
}

// Evidence says how much the text tells of a failure: 0 for nothing, about 1 for a plain error message,
// and up to about 8 for many different ones.
func (e Excerpt) Evidence() float64 {
	const counted = 8
	var scores []float32
	for _, u := range e.scored() {
		if u.score > 0 {
			scores = append(scores, u.score)
		}
	}
	slices.Sort(scores)
	evidence := 0.0
	for _, score := range scores[max(0, len(scores)-counted):] {
		evidence += float64(score * min(score, 1))
	}
	return evidence
}

// Explains reports whether a line plainly says what went wrong, and not only that something did.
func (e Excerpt) Explains() bool {
	return slices.ContainsFunc(e.scored(), func(u unit) bool { return u.score >= strong && !u.closes })
}

// hasLine looks only at the two ends and the passages.
func (e Excerpt) hasLine(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(e.Searched().units(layout{longest: longestUnit, reach: minReach}), func(u unit) bool {
		return !u.from.midLine && pattern.Match(u.text)
	})
}

// Shares divides a budget among the excerpts of a failed command, for [Excerpt.CutToFailures]. Half goes
// in equal parts and half by [Excerpt.Evidence], and what one does not need goes to the others.
func Shares(budget int, needs []int, excerpts ...Excerpt) []int {
	shares, weights, order := make([]int, len(excerpts)), make([]float64, len(excerpts)), make([]int, len(excerpts))
	// A trace of evidence must not win all that is divided by it.
	const doubt = 0.25
	var evidence, weight float64
	for i, e := range excerpts {
		order[i], shares[i], weights[i] = i, needs[i], e.Evidence()+doubt
		evidence += weights[i]
	}
	for i := range weights {
		weights[i] = weights[i]/evidence + 1/float64(len(excerpts))
		weight += weights[i]
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(float64(shares[a])/weights[a], float64(shares[b])/weights[b])
	})
	for rank, i := range order {
		due := budget
		if rank < len(order)-1 {
			due = int(float64(budget) * weights[i] / weight)
		}
		shares[i] = min(shares[i], due)
		budget, weight = budget-shares[i], weight-weights[i]
	}
	return shares
}
