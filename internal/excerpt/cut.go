package excerpt

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// Cut is an excerpt made into valid text of a bounded size.
type Cut struct {
	Text string
	// Omitted counts the bytes that the marker in Text stands for.
	Omitted int64
	// Binary means that NUL or invalid UTF-8 was replaced.
	Binary bool
	// Cost is what Text takes of the budget. Only the cuts that choose lines give it.
	Cost int
}

// CutOptions vary a cut.
type CutOptions struct {
	// Ranges makes each marker give the numbers of its lines, if the excerpt knows them.
	Ranges bool
	// Brief makes CutToFailures leave out the head, as suits a budget of a few lines.
	Brief bool
	// WholeWords leaves out a word that is longer than the budget, of which a part would otherwise be shown.
	WholeWords bool
	// WithoutPadding makes CutToFailures leave out the lines that tell nothing, even if they fit. Explained
	// means that this text or another of the same run [Excerpt.Explains] the failure.
	WithoutPadding, Explained bool
	// OfCoverage means that one of them [Excerpt.FailsForCoverage], so that the table's rows are no padding.
	OfCoverage bool
}

// firstLine returns the number from which markers count, or 0 if they give no numbers.
func (o CutOptions) firstLine(e Excerpt) int64 {
	if !o.Ranges {
		return 0
	}
	return e.FirstLine
}

// Need returns how many bytes the whole text takes at that cost, or limit if that is less.
func (e Excerpt) Need(limit int, cost Cost) int {
	if e.GapBytes > 0 || e.Size() >= int64(limit) {
		return limit
	}
	_, spent, fits := e.whole(limit, newPrices(cost))
	if !fits {
		return limit
	}
	return spent
}

// MayBeBinary reports whether a cut of the excerpt could need U+FFFD.
func (e Excerpt) MayBeBinary() bool { return isBinary(e.Head) || isBinary(e.Tail) }

// PassagesMayBeBinary reports the same of what only [Excerpt.CutToFailures] can show.
func (e Excerpt) PassagesMayBeBinary() bool {
	return slices.ContainsFunc(e.Passages, func(p Passage) bool { return isBinary(p.Text) })
}

// whole returns all of the text and its cost, if there is no gap and it fits in budget.
func (e Excerpt) whole(budget int, p *prices) (all []byte, spent int, fits bool) {
	if e.GapBytes > 0 || e.Size() > int64(budget) {
		return nil, 0, false
	}
	all = e.first(budget)
	length, spent := p.prefixWithin(all, budget)
	return all, spent, length == len(all)
}

// Cut returns text that takes at most budget bytes at that cost: all of it if possible, else
// a head, a marker and a longer tail, cut at line ends where there are any. If the budget is too small
// even for the marker, the text is empty.
func (e Excerpt) Cut(budget int, cost Cost) Cut { return e.CutWith(budget, cost, CutOptions{}) }

// CutWith is Cut with options.
func (e Excerpt) CutWith(budget int, cost Cost, options CutOptions) Cut {
	p := newPrices(cost)
	all, _, fits := e.whole(budget, p)
	if fits {
		valid, binary := joinValid(all)
		return Cut{Text: valid, Binary: binary}
	}
	firstLine := options.firstLine(e)
	budget -= cost('\n') + e.markerCost(firstLine, false, p)
	if budget < 0 {
		return Cut{Omitted: e.Size()}
	}
	head := e.first(budget/3 + utf8.UTFMax)
	length, _ := p.prefixWithin(head, budget/3)
	head = head[:length]
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 {
		head = head[:end+1]
	}
	head = stretch{text: head}.betweenWords(false, true, options.WholeWords).text
	_, spent := p.prefixWithin(head, budget)
	tail := e.last(budget - spent + utf8.UTFMax)
	kept := wholeLines(tail, p.suffixWithin(tail, budget-spent))
	kept = stretch{text: kept}.betweenWords(!endsWord(tail[:len(tail)-len(kept)]), false, options.WholeWords).text

	g := gap{from: place{}.after(head), to: e.end(), open: e.GapOpen}
	g.to.offset, g.to.line = g.to.offset-int64(len(kept)), g.to.line-newlines(kept)
	g.to.midLine = !endsLine(tail[:len(tail)-len(kept)])
	valid, binary := joinValid(head, g.line(firstLine), kept)
	return Cut{Text: valid, Omitted: g.to.offset - g.from.offset, Binary: binary}
}

func endsWord(text []byte) bool { return len(text) > 0 && text[len(text)-1] <= ' ' }

// wholeLines returns text from start on, moved forward to the start of a line if there is one.
func wholeLines(text []byte, start int) []byte {
	from := max(0, start-1)
	if n := bytes.IndexByte(text[from:], '\n'); n >= 0 && from+n+1 < len(text) {
		return text[from+n+1:]
	}
	for limit := start + utf8.UTFMax - 1; start < min(limit, len(text)) && !utf8.RuneStart(text[start]); {
		start++
	}
	return text[start:]
}
