package progress

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/timebox/timebox/internal/excerpt"
)

// passingSummary matches a line with which a test runner says that nothing failed.
var passingSummary = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join([]string{
		`=* ?\d+ passed(, \d+ (skipped|deselected|xfailed|xpassed|warnings?|subtests passed|rerun))* in [\d.]+ ?s.*`, // pytest
		`Ran \d+ tests? in [\d.]+s\nOK( \(.*\))?`,                   // unittest
		`(ok|\?) +\t\S+\t.*`,                                        // go test
		`DONE \d+ tests(, \d+ skipped)? in .*`,                      // gotestsum
		`Tests: +(\d+ (skipped|todo), )*\d+ passed, \d+ total`,      // jest
		`Tests +\d+ passed( \| \d+ (skipped|todo))* \(\d+\)`,        // vitest
		`\d+ (passing|passed) \([\d.]+m?[sm]\)`,                     // mocha, Playwright
		`(#|ℹ) fail 0|# ok|Result: PASS|0 fail`,                     // node --test, tape, prove, Bun
		`(test result: ok\.|ok \|) \d+ passed.*`,                    // cargo test, Deno
		`Summary \[.*\] \d+ tests? run: \d+ passed(, \d+ skipped)?`, // nextest
		`\d+ (examples?|tests?|runs, \d+ assertions), 0 failures(, 0 errors.*|, \d+ (pending|skipped|excluded))?`, // RSpec, ExUnit, minitest
		`OK \(\d+ tests?(, \d+ assertions?)?\)`,                         // PHPUnit, JUnit
		`\[INFO\] Tests run: \d+, Failures: 0, Errors: 0, Skipped: \d+`, // Maven
		`100% tests passed.*|\[  PASSED  \] \d+ tests?\.`,               // CTest, GoogleTest
		`Passed! +- Failed: +0,.*`,                                      // dotnet test
	}, "|") + `)(\n|$)`)
})

// failingSummary matches what undoes it: mocha's failures, a later part of the same script, or its echo of "$?".
var failingSummary = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^FAIL|\b[1-9]\d* (failing|failed)\b|^((?i:exit|rc|status)\D{0,12})?[1-9]\d{0,2}$`)
})

// TestsPassed reports whether the output ends with a test runner's summary of a run without failures. Only a
// few short lines and a coverage table may follow that. The figures of a benchmark are data, so they rule it out.
// pending is the size of the unfinished lines.
func (t *Tracker) TestsPassed(pending int) bool {
	const maxLinesAfter, maxBytesAfter = 10, 1000
	recent := t.Recent()
	if bytes.Contains(recent, []byte(" ns/op")) || bytes.Contains(recent, []byte(" ns/iter")) ||
		bytes.Contains(recent, []byte("- benchmark")) {
		return false
	}
	var next []byte
	after, bytesAfter := 0, pending
	for line := range linesBackward(recent) {
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0 || excerpt.IsCoverageRow(line):
			continue
		case after > maxLinesAfter || bytesAfter > maxBytesAfter || failingSummary().Match(line):
			return false
		case passingSummary().Match(bytes.Join([][]byte{line, next}, []byte{'\n'})):
			return true
		}
		next = line
		after++
		bytesAfter += len(line)
	}
	return false
}
