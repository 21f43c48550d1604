package progress

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/text"
)

const (
	maxCompleted = 50
	// maxTests is fewer, since the names of tests that have ended say little but where the run stood.
	maxTests   = 10
	maxRunning = 256
	maxName    = 200
)

// steps follows which named pieces of work are done and which are under way.
type steps struct {
	completed []string
	// endsWithTest means that the latest of those is a test.
	endsWithTest bool
	runners      runners
	// phase is the latest "Phase 2/3" line's name, and phaseNumber its "2/3".
	phase, phaseNumber string
	// tests have begun and not ended, in order of beginning.
	tests []test
	// pytest means that its output has been seen.
	pytest bool
}

type test struct{ suite, name string }

func (s *steps) clone() steps {
	c := *s
	c.completed, c.tests = slices.Clone(s.completed), slices.Clone(s.tests)
	return c
}

func last(names []string, count int) []string { return names[max(0, len(names)-count):] }

// latest returns the completed steps that are worth reporting.
func (s *steps) latest() []string {
	if s.endsWithTest {
		return last(s.completed, maxTests)
	}
	return last(s.completed, maxCompleted)
}

func (s *steps) current() string {
	if len(s.tests) > 0 {
		return s.tests[len(s.tests)-1].name
	}
	return s.phase
}

func stepName(raw []byte) string {
	start := text.Clip(string(raw[:min(len(raw), 2*maxName+1)]), 2*maxName)
	return text.Clip(text.OneLine(start), maxName)
}

func (s *steps) complete(name string) {
	if len(s.completed) == 2*maxCompleted {
		s.completed = append(s.completed[:0], last(s.completed, maxCompleted)...)
	}
	s.completed, s.endsWithTest = append(s.completed, name), false
}

func (s *steps) completeTest(name string) {
	s.complete(name)
	s.endsWithTest = true
}

func (s *steps) begin(t test) {
	s.leave(t)
	if len(s.tests) == maxRunning {
		s.tests = slices.Delete(s.tests, 0, 1)
	}
	s.tests = append(s.tests, t)
}

func (s *steps) leave(t test) {
	s.tests = slices.DeleteFunc(s.tests, func(other test) bool { return other == t })
}

func (s *steps) end(t test) {
	s.leave(t)
	s.completeTest(t.name)
}

func (s *steps) scanPattern(lines []byte, pattern *capture.Matcher) {
	for start, end := range pattern.Lines(lines) {
		name, ok := pattern.FirstGroup(bytes.TrimSuffix(lines[start:end], []byte{'\n'}))
		if !ok {
			return
		}
		s.complete(stepName(name))
	}
}

// pytestReach is how far into the output pytest's lines are looked for without its banner.
// They start with no fixed word, so looking for them everywhere would slow every flood.
const pytestReach = 1 << 20

// idle reports whether, from offset on, only a line with '{', '=' or '/' can be a step.
func (s *steps) idle(offset int64) bool {
	return offset >= pytestReach && !s.pytest && len(s.tests) == 0 && !s.runners.reads(offset)
}

// scan reads whole lines that begin offset bytes into the output.
func (s *steps) scan(lines []byte, offset int64, hasJSON bool) {
	hasJSON = hasJSON && (bytes.Contains(lines, []byte(`Action"`)) || bytes.Contains(lines, []byte(`_steps"`)))
	for len(lines) > 0 {
		end := bytes.IndexByte(lines, '\n')
		line := lines[:end]
		for len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
			line = line[1:]
		}
		if len(line) > 0 && s.runners.reads(offset) {
			s.readRunners(line, offset)
		}
		switch {
		case len(line) == 0:
		case line[0] == '{':
			if hasJSON {
				s.readJSON(line)
			}
		case line[0] == '=':
			s.pytest = s.pytest || bytes.Contains(line, []byte("= test session starts ="))
			s.readGoTest(line)
		case len(s.tests) > 0 && bytes.Contains(line, []byte("--- ")):
			// A test that printed no final newline leaves its text in front of the verdict.
			s.readGoTest(line[bytes.LastIndex(line, []byte("--- ")):])
		case (line[0]|0x20 == 'p' || line[0]|0x20 == 's') && s.readPhase(line):
		case s.pytest || offset < pytestReach:
			s.readPytest(line)
		}
		lines, offset = lines[end+1:], offset+int64(end)+1
	}
}

// phaseLine splits "Phase 2/3: name" or "Step 2/7 : name".
func phaseLine(line []byte) (number, name []byte, ok bool) {
	line = bytes.TrimLeft(line, " \t")
	for _, word := range []string{"phase ", "step "} {
		if len(line) > len(word) && line[0]|0x20 == word[0] && bytes.EqualFold(line[:len(word)], []byte(word)) {
			number, name, ok = bytes.Cut(line[len(word):], []byte{':'})
			number = bytes.TrimSpace(number)
			return number, bytes.TrimSpace(name), ok && len(number) >= 3 &&
				string(bytes.Trim(number, "0123456789")) == "/"
		}
	}
	return nil, nil, false
}

func (s *steps) readPhase(line []byte) bool {
	number, name, ok := phaseLine(line)
	if !ok {
		return false
	}
	for {
		space := bytes.LastIndexByte(name, ' ')
		if space <= 0 || meterInLine(name[space:]) == nil {
			break
		}
		name = name[:space]
	}
	if s.phase != "" && s.phaseNumber != string(number) {
		s.complete(s.phase)
	}
	s.phase, s.phaseNumber = stepName(name), string(number)
	return true
}

// readGoTest follows "=== RUN   TestA" and "--- PASS: TestA (0.00s)".
func (s *steps) readGoTest(line []byte) {
	if len(line) < 4 || line[3] != ' ' {
		return
	}
	fields := bytes.Fields(line[:min(len(line), 2*maxName)])
	if len(fields) < 3 {
		return
	}
	t := test{name: stepName(fields[2])}
	switch string(fields[0]) + string(fields[1]) {
	case "===RUN", "===CONT":
		s.begin(t)
	case "===PAUSE":
		s.leave(t)
	case "---PASS:", "---FAIL:", "---SKIP:":
		s.end(t)
	}
}

func (s *steps) readJSON(line []byte) {
	if _, ok := bracedLine(line); !ok {
		return
	}
	if bytes.Contains(line, []byte(`"completed_steps"`)) && json.Valid(line) {
		if list := gjson.GetBytes(line, "completed_steps"); list.IsArray() {
			s.completed = s.completed[:0]
			s.phase, s.phaseNumber = stepName([]byte(gjson.GetBytes(line, "current_step").Str)), ""
			for _, step := range list.Array() {
				s.complete(stepName([]byte(step.String())))
			}
		}
		return
	}
	action := gjson.GetBytes(line, "Action").Str
	if action == "" || action == "output" {
		return
	}
	t := test{suite: gjson.GetBytes(line, "Package").Str, name: stepName([]byte(gjson.GetBytes(line, "Test").Str))}
	switch {
	case t.name == "":
	case action == "run", action == "cont":
		s.begin(t)
	case action == "pause":
		s.leave(t)
	case action == "pass", action == "fail", action == "skip":
		s.end(t)
	}
}

var pytestOutcomes = []string{"PASSED", "FAILED", "SKIPPED", "ERROR", "XFAIL", "XPASS"}

// readPytest follows "tests/a.py::test_one PASSED [ 50%]". pytest prints the name when a test begins
// and the outcome when it ends, on a later line if the test printed something.
func (s *steps) readPytest(line []byte) {
	const suite = "pytest"
	first, _, _ := bytes.Cut(line, []byte{' '})
	running := slices.IndexFunc(s.tests, func(t test) bool { return t.suite == suite })
	if !bytes.Contains(first, []byte(".py::")) {
		if running >= 0 && slices.Contains(pytestOutcomes, string(first)) {
			s.end(s.tests[running])
		}
		return
	}
	name := first
	if end := bytes.IndexByte(line, ']'); end >= 0 && bytes.IndexByte(first, '[') >= 0 {
		name = line[:end+1] // A parameter may contain spaces.
	}
	if running >= 0 {
		s.leave(s.tests[running])
	}
	t := test{suite: suite, name: stepName(name)}
	s.pytest = true
	s.begin(t)
	if slices.ContainsFunc(pytestOutcomes, func(word string) bool {
		return bytes.Contains(line[len(name):], []byte(word))
	}) {
		s.end(t)
	}
}
