package excerpt

import (
	"regexp"
	"strings"
	"sync"
)

// failedStep matches a line with which a test runner or a compiler says that it has failed. It is strict, since the
// log of a passing test may speak of failure in any words.
var failedStep = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(` + strings.Join([]string{
		`FAIL\t|--- FAIL: `, // go test
		`=* ?(\d+ \w+, )*[1-9]\d* (failed|errors?)\b.* in [\d.]+ ?s`,                // pytest
		`FAILED \((failures|errors)=`,                                               // unittest
		`(Tests:?|Test Suites:|Test Files) +[1-9]\d* failed|Errors +[1-9]\d* error`, // jest, vitest
		`[1-9]\d* failing\n|(#|ℹ) (fail|cancelled) +[1-9]|not ok \d+ [^#]*$`,        // mocha, node --test, TAP
		`test result: FAILED|error: could not compile `,                             // cargo
		`\d+ (examples?|tests?|runs, \d+ assertions), [1-9]\d* failures?`,           // RSpec, ExUnit, minitest
		`\S+(:\d+:\d+(: (fatal )?error:| - error )|\(\d+,\d+\): error )`,            // compilers
		`(vet: )?\S+\.go:\d+:\d+: |make\S*: \*\*\* `,                                // go, make
	}, "|") + `)`)
})

// HasFailedStep reports whether the text shows that some run of tests or some build has failed. A script may go on
// after that, and end well.
func (e Excerpt) HasFailedStep() bool { return e.hasLine(failedStep()) }

// tally matches what a passing run's last lines may lack: cargo's count for each of its programs, and the tests that Go
// or pytest has skipped.
var tally = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(test result: ok\. [1-9]|--- SKIP: |SKIPPED \[)`)
})

// CutToWarnings is for the output of a success that the caller can read again. It keeps the warnings and the
// end. Unless that is of a run of tests, in which words of failure mean nothing, it also keeps the lines that
// speak of failure, and the first. It leaves most of a large budget unused.
func (e Excerpt) CutToWarnings(budget int, cost Cost, options CutOptions, ofTests bool) Cut {
	c := e.newChoice(budget, newPrices(cost), options)
	markPadding(c.units, c.markerCost, CutOptions{})
	c.markerCost = e.markerCost(options.firstLine(e), true, c.prices)
	c.budget = budget - c.markerCost
	c.keepEnd(budget / 3)
	var failures []int
	if !ofTests {
		failures = c.keepDistinct(func(u *unit) bool { return u.weight >= strong && !u.padding })
	}
	warnings := c.keepDistinct(func(u *unit) bool { return u.warns })
	for _, i := range append(failures, warnings...) {
		c.keepDetails(i)
	}
	if ofTests {
		c.keepTally()
	} else if len(c.units) > 0 && !c.kept[0] {
		c.keep(0)
	}
	return e.render(c, options)
}

// keepEnd keeps the last lines, in about that many bytes beside a coverage table's total. It steps over the table's
// other rows, and stops at other padding.
func (c *choice) keepEnd(share int) {
	const maxLines = 10
	table := endBeforeCoverage(c.units)
	for i, lines := len(c.units)-1, 0; i >= 0 && lines < maxLines; i-- {
		u := &c.units[i]
		if u.padding && IsCoverageRow(u.body) {
			continue
		} else if u.padding || lines > 0 && u.cost > share {
			return
		}
		if !c.kept[i] {
			c.keep(i)
		}
		if i >= table {
			continue
		}
		if share -= u.cost; !isBlank(u.body) {
			lines++
		}
	}
}

func (c *choice) keepTally() {
	const maxLines = 8
	for i, lines := 0, 0; i < len(c.units) && lines < maxLines; i++ {
		if !c.kept[i] && tally().Match(c.units[i].body) {
			c.keep(i)
			lines++
		}
	}
}

// keepDistinct keeps the first line of each shape that is wanted, as far as they fit, and returns those.
func (c *choice) keepDistinct(wanted func(*unit) bool) (kept []int) {
	for i := range c.units {
		if u := &c.units[i]; wanted(u) && u.copies == 0 && !c.kept[i] {
			c.keep(i)
			kept = append(kept, i)
		}
	}
	return kept
}

// keepDetails keeps the indented lines that follow a kept one, such as a compiler's quote of the source.
func (c *choice) keepDetails(line int) {
	const maxDetails = 2
	for i := line + 1; i <= min(line+maxDetails, len(c.units)-1) && c.joins(i, i-1); i++ {
		if u := &c.units[i]; !c.kept[i] && isIndented(u.body) && !u.padding {
			c.keep(i)
		}
	}
}
