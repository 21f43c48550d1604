package excerpt

import (
	"bytes"
	"slices"
)

const (
	// chosenBudget is the most budget that is filled line by line. More than that goes to the two ends.
	chosenBudget = 48 << 10
	// minReach is how much of each end is looked at, however small the budget.
	minReach    = 24 << 10
	longestUnit = 400
)

// Searched returns the excerpt with its passages, if it has all of its text and they are not yet there.
// The methods that need them search by themselves, so this only saves time before several such calls.
func (e Excerpt) Searched() Excerpt {
	if e.GapBytes == 0 && e.Passages == nil {
		e.Passages, e.Repeats = newScanner().findings(e.Head, e.Tail)
		e.Passages = append([]Passage{}, e.Passages...)
	}
	return e
}

// CutToFailures is like [Excerpt.CutWith], but keeps what most likely says why a command failed: a short
// head, the lines that speak of failure with those around them, and the tail. The lines are the text's
// own and in its order, and each gap has a marker. The result may leave room unused.
func (e Excerpt) CutToFailures(budget int, cost Cost, options CutOptions) Cut {
	p := newPrices(cost)
	_, _, fits := e.whole(budget, p)
	if fits && !options.WithoutPadding || e.GapOpen || budget <= 0 {
		return e.CutWith(budget, cost, options)
	}
	e = e.Searched()
	c := e.newChoice(budget, p, options)
	render := func() Cut {
		if options.WithoutPadding {
			c.dropCopies()
		}
		return e.render(c, options)
	}
	if options.WithoutPadding {
		// Routine lines may be data, such as the matches of a search, so they go only for lack of room.
		options.Explained = options.Explained && !fits
		markPadding(c.units, c.markerCost, options)
		for i := range c.units {
			c.kept[i] = !c.units[i].padding
		}
		if cut := render(); cut.Cost <= budget {
			return cut
		}
	}
	scoreUnits(c.units, e.Size())
	valueUnits(c.units, e.Size(), budget, options.Brief)
	// Few markers speak of similar lines, so room for that word is made only if it is needed.
	c.fill(budget)
	cut := render()
	if cut.Cost > budget {
		c.markerCost = e.markerCost(options.firstLine(e), true, p)
		c.fill(budget)
		cut = render()
	}
	if cut.Omitted == e.Size() {
		return e.CutWith(budget, cost, options)
	}
	return cut
}

// newChoice reads the text's units, and keeps none of them yet.
func (e Excerpt) newChoice(budget int, p *prices, options CutOptions) *choice {
	units := e.Searched().units(e.layoutFor(budget, p))
	for i := range units {
		units[i].cost = p.of(units[i].text)
	}
	readUnits(units)
	return &choice{
		units: units, kept: make([]bool, len(units)), prices: p, size: e.Size(),
		markerCost: e.markerCost(options.firstLine(e), false, p),
	}
}

func (e Excerpt) layoutFor(budget int, p *prices) layout {
	l := layout{longest: min(max(budget/4, 24), longestUnit), reach: min(max(budget, minReach), chosenBudget)}
	bulk := budget - chosenBudget
	if bulk <= 0 {
		return l
	}
	head := e.first(bulk / 8)
	length, spent := p.prefixWithin(head, bulk/8)
	l.bulkHead = bytes.LastIndexByte(head[:length], '\n') + 1
	tail := e.last(bulk - spent)
	l.bulkTail = len(tail) - p.suffixWithin(tail, bulk-spent)
	return l
}

// render returns the chosen units with a marker for each gap.
func (e Excerpt) render(c *choice, options CutOptions) (cut Cut) {
	var pieces [][]byte
	var at place
	skipped := 0
	add := func(piece []byte) { pieces, cut.Cost = append(pieces, piece), cut.Cost+c.prices.of(piece) }
	mark := func(to place, next int) {
		if to.offset == at.offset {
			return
		}
		g := gap{from: at, to: to}
		g.similar = e.isRepeat(g) || c.allAlike(g, skipped, next)
		add(g.line(options.firstLine(e)))
		cut.Omitted += to.offset - at.offset
	}
	for first, last := range c.runs() {
		s := c.stretch(first, last, options.WholeWords)
		if len(s.text) > 0 {
			mark(s.from, first)
			add(s.text)
			at, skipped = s.from.after(s.text), last+1
		}
	}
	mark(e.end(), len(c.units))
	cut.Text, cut.Binary = joinValid(pieces...)
	return cut
}

// isRepeat reports whether a gap and a line next to it lie within one run of repeats.
func (e Excerpt) isRepeat(g gap) bool {
	return !g.from.midLine && !g.to.midLine && slices.ContainsFunc(e.Repeats, func(r Repeat) bool {
		return r.Line <= g.from.line && g.to.line <= r.Line+r.Count && g.to.line-g.from.line < r.Count
	})
}
