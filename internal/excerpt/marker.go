package excerpt

import (
	"fmt"
	"strconv"

	"github.com/timebox/timebox/internal/text"
)

// place is a point in a text.
type place struct {
	// offset and line count the bytes and the newlines before it.
	offset, line int64
	midLine      bool
}

func (p place) after(text []byte) place {
	if len(text) == 0 {
		return p
	}
	return place{p.offset + int64(len(text)), p.line + newlines(text), !endsLine(text)}
}

// gap is a part of a text that a cut leaves out.
type gap struct {
	from, to place
	// open means that its size in bytes is not known.
	open bool
	// similar means that its lines are all near-identical to one next to it.
	similar bool
}

// marker returns the line that stands for the gap, without a newline. If firstLine, the number of the
// text's first line, is not 0, it ends with the numbers of the lines that the gap has any part of.
func (g gap) marker(firstLine int64) string {
	size, lines := strconv.FormatInt(g.to.offset-g.from.offset, 10)+" bytes", g.to.line-g.from.line
	count := text.Count(lines, "line", "lines")
	if g.similar {
		count = text.Count(lines, "similar line", "similar lines")
	}
	if firstLine == 0 {
		if lines == 0 && !g.open {
			count = size
		} else if !g.open {
			count += " (" + size + ")"
		}
		return "[... " + count + " omitted ...]"
	}
	last := firstLine + g.to.line
	if !g.to.midLine {
		last--
	}
	if (g.from.midLine || g.to.midLine) && !g.open {
		count = size
	}
	return fmt.Sprintf("[... %s omitted: %d-%d ...]", count, firstLine+g.from.line, last)
}

// markerCost returns the most that a marker of this excerpt can cost, with a newline after it.
func (e Excerpt) markerCost(firstLine int64, similar bool, p *prices) int {
	all := gap{to: place{offset: e.Size(), line: e.newlines() + 2}, open: e.GapOpen, similar: similar}
	if firstLine != 0 {
		firstLine += all.to.line
	}
	longest := len(all.marker(firstLine))
	all.to.midLine = true
	return max(longest, len(all.marker(firstLine))) + p.ascii['\n']
}

// line returns the marker as a line of its own.
func (g gap) line(firstLine int64) []byte {
	line := g.marker(firstLine) + "\n"
	if g.from.midLine {
		line = "\n" + line
	}
	return []byte(line)
}
