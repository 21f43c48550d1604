package excerpt

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

// shownRepeats is how many lines are kept at each end of a run of repeats.
const shownRepeats = 2

// fewFailures is the longest run of failures that differ in a name or a number and still count one by one.
const fewFailures = 24

// choice is the units that a cut keeps.
type choice struct {
	units      []unit
	kept       []bool
	prices     *prices
	size       int64
	markerCost int
	// budget is what is left.
	budget int
}

// A bid is a unit's claim to be kept.
type bid struct {
	unit  int
	value float32
	// alone means that it holds even if the unit then needs a marker of its own.
	alone bool
}

// bids returns the claims, strongest first. Context is worth less away from what is kept, and a scrap
// or a line that has often come is worth nothing there.
func (c *choice) bids() []bid {
	const often, scrap = 3, 8
	bids := make([]bid, 0, 2*len(c.units))
	for i := range c.units {
		if c.givesWay(i) {
			continue
		}
		u := &c.units[i]
		bids = append(bids, bid{i, u.value, u.pinned})
		if u.weight >= fair || u.copies < often && len(u.body) > scrap {
			bids = append(bids, bid{i, max(ownClaim*u.score, aloneShare*u.value), true})
		}
	}
	slices.SortFunc(bids, func(a, b bid) int {
		if a.value != b.value {
			return cmp.Compare(b.value, a.value)
		}
		return b.unit - a.unit
	})
	return bids
}

// fill keeps units in order of value while they fit.
func (c *choice) fill(budget int) {
	clear(c.kept)
	c.budget = budget - c.markerCost
	for _, b := range c.bids() {
		if c.kept[b.unit] || !b.alone && !c.joins(b.unit, b.unit-1) && !c.joins(b.unit, b.unit+1) {
			continue
		}
		c.keep(b.unit)
		if c.kept[b.unit] {
			c.grow(b, 1)
			c.grow(b, -1)
		}
	}
}

// keep takes a unit, if it fits.
func (c *choice) keep(i int) {
	from, to := c.reach(i, -1), c.reach(i, 1)
	extra := c.extraCost(from, to)
	if extra > c.budget {
		return
	}
	c.budget -= extra
	for ; from <= to; from++ {
		c.kept[from] = true
	}
}

// grow takes the neighbours that were passed over for standing alone.
func (c *choice) grow(b bid, direction int) {
	for i := b.unit + direction; i >= 0 && i < len(c.units) && c.joins(i, i-direction); i += direction {
		if c.kept[i] || c.units[i].value < b.value || c.givesWay(i) {
			return
		}
		c.keep(i)
	}
}

func (c *choice) givesWay(i int) bool { return c.units[i].padding || c.repeats(i) }

// repeats reports whether a unit is inside a run of lines that are identical, or of near-identical failures.
func (c *choice) repeats(i int) bool {
	if i < shownRepeats || i+shownRepeats >= len(c.units) {
		return false
	}
	u := &c.units[i]
	around := c.units[i-shownRepeats : i+shownRepeats+1]
	if u.bulk || u.from.midLine ||
		slices.ContainsFunc(around, func(other unit) bool { return other.shape != u.shape }) {
		return false
	}
	identical := !slices.ContainsFunc(around, func(other unit) bool { return !bytes.Equal(other.text, u.text) })
	return identical || u.weight > 0 && (u.weight < fair || c.inLongRun(i))
}

// inLongRun reports whether more than fewFailures units in a row have the shape of this one.
func (c *choice) inLongRun(i int) bool {
	isAlike := func(at int) bool { return at >= 0 && at < len(c.units) && c.units[at].shape == c.units[i].shape }
	length := 1
	for _, direction := range []int{-1, 1} {
		for at := i + direction; length <= fewFailures && isAlike(at); at += direction {
			length++
		}
	}
	return length > fewFailures
}

// touches reports whether nothing lies between two neighbours. Past the units are the ends of the text.
func (c *choice) touches(i, neighbour int) bool {
	switch {
	case neighbour < 0:
		return c.units[i].from.offset == 0
	case neighbour == len(c.units):
		return c.units[i].to.offset == c.size
	}
	return c.units[min(i, neighbour)].to.offset == c.units[max(i, neighbour)].from.offset
}

// joins reports whether no marker would stand between a unit and its neighbour.
func (c *choice) joins(i, neighbour int) bool {
	return c.touches(i, neighbour) && (neighbour < 0 || neighbour == len(c.units) || c.kept[neighbour])
}

// reach returns the furthest unit in a direction to keep along with unit i: a gap that is
// shorter than its marker is not worth having.
func (c *choice) reach(i, direction int) int {
	size := 0
	for far := i; size <= c.markerCost && c.touches(far, far+direction); far += direction {
		if c.joins(far, far+direction) {
			return far
		}
		size += len(c.units[far+direction].text)
	}
	return i
}

// extraCost returns what it costs to keep a range of units, with the markers that this adds or saves.
func (c *choice) extraCost(from, to int) int {
	extra := c.markerCost
	if c.joins(from, from-1) {
		extra -= c.markerCost
	}
	if c.joins(to, to+1) {
		extra -= c.markerCost
	} else if c.units[to].to.midLine {
		extra += c.prices.ascii['\n']
	}
	for _, u := range c.units[from : to+1] {
		extra += u.cost
	}
	return extra
}

// allAlike reports whether the units from first up to next are all of a gap, and have the shape of the one
// before or are copies.
func (c *choice) allAlike(g gap, first, next int) bool {
	if first == 0 || g.from.midLine || g.to.midLine || int64(next-first) != g.to.line-g.from.line {
		return false
	}
	if !slices.ContainsFunc(c.units[first:next], func(u unit) bool { return !u.copied }) {
		return true
	}
	return !slices.ContainsFunc(c.units[first-1:next], func(u unit) bool {
		return u.bulk || u.from.midLine || u.to.midLine || u.shape != c.units[first-1].shape
	})
}

// runs yields the first and the last unit of each unbroken run that is kept.
func (c *choice) runs() iter.Seq2[int, int] {
	return func(yield func(first, last int) bool) {
		first := 0
		for i := range c.units {
			switch {
			case !c.kept[i]:
				first = i + 1
			case i+1 == len(c.units) || !c.joins(i, i+1):
				if !yield(first, i) {
					return
				}
				first = i + 1
			}
		}
	}
}

// stretch returns the text of a run, without the words that its ends would break.
func (c *choice) stretch(first, last int, wholeWords bool) stretch {
	s := stretch{from: c.units[first].from}
	for _, u := range c.units[first : last+1] {
		s.text = append(s.text, u.text...)
	}
	afterSpace := first > 0 && c.touches(first, first-1) && endsWord(c.units[first-1].text)
	return s.betweenWords(s.from.midLine && !afterSpace, !c.units[last].last, wholeWords)
}
