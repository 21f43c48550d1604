package excerpt

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
)

// Padding is the lines that tell a reader nothing more: passing tests, the rows of a coverage table, routine
// progress and repeats. It is left out only where a marker lets the reader get it back.

// coverageRow matches the rows and rules of istanbul's table, which jest, vitest, nyc and c8 print, and of
// coverage.py's.
var coverageRow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(\S[^|]*(\| +[\d.]+ *){4}\|[^|]*|-+(\|-+){5}|\S+\.py( +\d+){2,4} +[\d.]+%.*)\s*$`)
})

// IsCoverageRow reports whether a line is a row of a coverage table.
func IsCoverageRow(line []byte) bool {
	return bytes.ContainsAny(line, "|%") && coverageRow().Match(line)
}

// coverageFailure matches the line with which those tools fail a run for too little coverage.
var coverageFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)coverage .*(not met|not meet|not reached|fail-under)`)
})

// FailsForCoverage reports whether the text says that coverage was too low.
func (e Excerpt) FailsForCoverage() bool { return e.hasLine(coverageFailure()) }

// quietProgress matches the lines of a run of tests that name no failure and that [reportsSuccess] does not know.
var quietProgress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(PASS|=== (PAUSE|CONT|NAME) .*|\? +\t.*|(\S+\.py )?[.s]+ +\[ *\d+%\]|\.{20,})\s*$`)
})

// markPadding spares the last lines before any coverage table, and stretches too short to be worth a marker.
// Where the failure is explained, it also takes long runs of lines that start alike.
func markPadding(units []unit, markerCost int, options CutOptions) {
	for i := range units {
		u := &units[i]
		isSpareRow := !options.OfCoverage && IsCoverageRow(u.body) && !bytes.HasPrefix(u.body, []byte("All files"))
		u.padding = !u.from.midLine && u.weight == 0 && (u.succeeds || quietProgress().Match(u.body) || isSpareRow)
	}
	spareMessages(units)
	markBetweenPasses(units)
	markRuns(units, shownRepeats, func(a, b *unit) bool { return bytes.Equal(a.text, b.text) })
	if options.Explained {
		markRoutine(units)
	}
	for i := range units {
		// The start of a failing test says which one speaks.
		if u := &units[i]; u.weight > 0 && i > 0 && bytes.HasPrefix(units[i-1].body, []byte("=== ")) && !u.padding {
			units[i-1].padding = false
		}
	}
	end := endBeforeCoverage(units)
	setPadding(units[max(0, end-shownRepeats):end], false)
	for first, last := range runsOf(units, func(a, b *unit) bool { return a.padding == b.padding }) {
		if units[last].to.offset-units[first].from.offset < int64(3*markerCost) {
			setPadding(units[first:last+1], false)
		}
	}
}

// goMessage matches the first line of what a Go test has logged. The other lines are indented further.
var goMessage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ +\S+\.go:\d+: `) })

// spareMessages keeps the lines of such a message, which may quote output that looks like passing tests.
func spareMessages(units []unit) {
	var margin []byte
	for i := range units {
		u := &units[i]
		if margin != nil && bytes.HasPrefix(u.body, margin) {
			u.padding = false
		} else if margin = nil; goMessage().Match(u.body) {
			margin = bytes.Repeat([]byte(" "), len(u.body)-len(bytes.TrimLeft(u.body, " "))+len("    "))
		}
	}
}

// endBeforeCoverage returns how many units there are, less a coverage table at their end.
func endBeforeCoverage(units []unit) int {
	end := len(units)
	for i, u := range slices.Backward(units) {
		if IsCoverageRow(u.body) || bytes.Contains(u.body, []byte("| % Stmts |")) {
			end = i
		} else if !isBlank(u.body) {
			break
		}
	}
	return end
}

func setPadding(units []unit, padding bool) {
	for i := range units {
		units[i].padding = padding
	}
}

// markBetweenPasses takes what stands between two lines of passing tests, if it is a few blank or indented lines
// such as the title of a group, or the log of a Go test that has passed.
func markBetweenPasses(units []unit) {
	const maxTitles = 6
	for first, last := range runsOf(units, func(a, b *unit) bool { return a.padding == b.padding }) {
		between := units[first : last+1]
		if between[0].padding || first == 0 || last+1 == len(units) {
			continue
		}
		speaks := slices.ContainsFunc(between, func(u unit) bool {
			return u.weight > 0 || !continues(u.body) && u.body[0] != '#' || isChange(u.body)
		})
		if !speaks && len(between) <= maxTitles || isPassedGoTest(units[first-1].body, units[last+1].body) {
			setPadding(between, true)
		}
	}
}

// isChange recognises a line of a diff among lines that look like passing tests. A dash alone would also be that of
// TAP's notes, or of mocha's pending tests.
func isChange(line []byte) bool {
	line = bytes.TrimLeft(line, " ")
	return len(line) > 0 && (line[0] == '+' || line[0] == '-' && reportsSuccess(line[1:]))
}

// isPassedGoTest takes "=== RUN   TestA" and "--- PASS: TestA (0.00s)".
func isPassedGoTest(opening, closing []byte) bool {
	start, end := bytes.Fields(opening), bytes.Fields(closing)
	return len(start) == 3 && len(end) == 4 && string(start[0]) == "===" &&
		string(end[1]) == "PASS:" && bytes.Equal(start[2], end[2])
}

// markRoutine takes long runs such as a build's commands, but for the few lines that are unlike the rest.
func markRoutine(units []unit) {
	const minRun = 40
	routine := func(u *unit) bool {
		return u.weight == 0 && !u.from.midLine && !continues(u.body) && bytes.ContainsFunc(u.body, isLetterRune)
	}
	for first, last := range runsOf(units, func(a, b *unit) bool {
		return routine(a) && routine(b) && openingOf(a.body) == openingOf(b.body)
	}) {
		if last-first < minRun {
			continue
		}
		run := units[first : last+1]
		odd := append(
			oddOnes(run, func(u unit) shape { return u.shape }),
			oddOnes(run, func(u unit) int { return len(bytes.Fields(u.body)) })...)
		for i := shownRepeats; i < len(run)-shownRepeats; i++ {
			run[i].padding = run[i].padding || !slices.Contains(odd, i)
		}
	}
}

// oddOnes returns the indexes of the units that alone have their value of a trait, if those are few.
func oddOnes[Trait comparable](units []unit, trait func(unit) Trait) (odd []int) {
	const few = 3
	counts := map[Trait]int{}
	for _, u := range units {
		counts[trait(u)]++
	}
	for i, u := range units {
		if counts[trait(u)] == 1 {
			odd = append(odd, i)
		}
	}
	if len(odd) > few {
		return nil
	}
	return odd
}

func isLetterRune(r rune) bool { return r < 0x80 && isLetter(byte(r)) }

// markRuns takes all but so many units at each end of a run.
func markRuns(units []unit, shown int, alike func(a, b *unit) bool) {
	for first, last := range runsOf(units, alike) {
		if last-first >= 2*shown && !units[last].from.midLine {
			setPadding(units[first+shown:last+1-shown], true)
		}
	}
}

// dropCopies gives up each kept passage that starts with a failure and repeats, to the letter, one that is kept
// before it. jest prints every failure a second time at its end.
func (c *choice) dropCopies() {
	const minLines, minSize = 4, 300
	firstAt := make(map[string]int)
	for i := 0; i < len(c.units); i++ {
		if !c.kept[i] || c.units[i].weight < fair {
			continue
		}
		original, seen := firstAt[string(c.units[i].text)]
		if !seen {
			firstAt[string(c.units[i].text)] = i
			continue
		}
		length := 0
		for ; original+length < i && i+length < len(c.units)-1; length++ {
			a, b := original+length, i+length
			if !c.kept[a] || !c.kept[b] || !bytes.Equal(c.units[a].text, c.units[b].text) ||
				length > 0 && !c.touches(b, b-1) {
				break
			}
		}
		if length >= minLines && c.units[i+length-1].to.offset-c.units[i].from.offset >= minSize {
			for copied := range length {
				c.kept[i+copied], c.units[i+copied].copied = false, true
			}
			i += length - 1
		}
	}
}
