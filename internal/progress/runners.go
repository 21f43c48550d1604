package progress

import (
	"bytes"
	"slices"
)

// runners follows cargo test, unittest, TAP, tape, node --test, jest, vitest and mocha.
type runners struct {
	// seenAt is the offset of their latest line. They are looked for only so far beyond it, to spare a flood.
	seenAt int64
	// current has been named, and has no verdict yet.
	current string
	tape    tapeState
}

func (r *runners) reads(offset int64) bool { return offset < r.seenAt+pytestReach }

// readRunners takes a line that is not empty, without its indent.
func (s *steps) readRunners(line []byte, offset int64) {
	line = bytes.TrimRight(line[:min(len(line), 4*maxName)], " ")
	isTapes := s.readTape(line)
	if isTapes {
		s.runners.seenAt = offset
		return
	}
	name, ended := runnerLine(line)
	if len(name) == 0 {
		// What a test prints puts its verdict on a later line.
		if s.runners.current == "" || !isVerdict(line) {
			return
		}
		name, ended = []byte(s.runners.current), true
	}
	step := stepName(name)
	s.runners.seenAt = offset
	if !ended {
		s.runners.current = step
		return
	}
	s.completeTest(step)
	if s.runners.current == step {
		s.runners.current = ""
	}
}

// runnerLine gives the test that a line names, if any, and whether that has ended.
func runnerLine(line []byte) (name []byte, ended bool) {
	word, rest, _ := bytes.Cut(line, []byte{' '})
	switch string(word) {
	case "test":
		return cargoLine(rest)
	case "ok":
		return tapName(rest), true
	case "not":
		rest, failed := bytes.CutPrefix(rest, []byte("ok "))
		if failed {
			return tapName(rest), true
		}
	case "#":
		name, begins := bytes.CutPrefix(rest, []byte("Subtest: "))
		if begins {
			return name, false
		}
	case "PASS", "FAIL":
		return testFile(rest), true
	case "✓", "✔", "✕", "✖", "×":
		return markedName(rest), true
	}
	if bytes.HasPrefix(word, []byte("test")) {
		return unittestLine(word, rest)
	}
	return nil, false
}

func isVerdict(text []byte) bool {
	return slices.ContainsFunc([]string{
		"ok", "FAILED", "FAIL", "ERROR", "ignored", "skipped", "expected failure", "unexpected success",
	}, func(verdict string) bool {
		rest, found := bytes.CutPrefix(text, []byte(verdict))
		return found && (len(rest) == 0 || rest[0] == ',' || bytes.HasPrefix(rest, []byte(" '")))
	})
}

// cargoLine reads what follows "test ": "a::b ... ok", or "a::b has been running for over 60 seconds".
func cargoLine(rest []byte) (name []byte, ended bool) {
	name, slow := bytes.CutSuffix(rest, []byte(" has been running for over 60 seconds"))
	if slow {
		return name, false
	}
	name, verdict, found := bytes.Cut(rest, []byte(" ..."))
	name = bytes.TrimSuffix(name, []byte(" - should panic"))
	isDocTest := bytes.Contains(name, []byte(" (line "))
	if !found || bytes.IndexByte(name, ' ') >= 0 && !isDocTest {
		return nil, false
	}
	return name, isVerdict(bytes.TrimSpace(verdict))
}

// unittestLine reads "test_a (pkg.Case.test_a) ... ok". Before Python 3.11 the brackets have only the
// class, and after a line without dots comes one with the test's docstring.
func unittestLine(method, rest []byte) (name []byte, ended bool) {
	rest, opened := bytes.CutPrefix(rest, []byte{'('})
	name, rest, closed := bytes.Cut(rest, []byte{')'})
	verdict, dotted := bytes.CutPrefix(rest, []byte(" ..."))
	if !opened || !closed || !dotted || bytes.IndexByte(name, ' ') >= 0 {
		return nil, false
	}
	if !bytes.HasSuffix(name, slices.Concat([]byte{'.'}, method)) {
		name = slices.Concat(name, []byte{'.'}, method)
	}
	return name, isVerdict(bytes.TrimSpace(verdict))
}

// tapName reads what follows "ok": "3 - name # SKIP".
func tapName(rest []byte) []byte {
	number, name, _ := bytes.Cut(rest, []byte{' '})
	if len(number) == 0 || len(bytes.Trim(number, "0123456789")) > 0 {
		return nil
	}
	name, _, _ = bytes.Cut(bytes.TrimPrefix(name, []byte("- ")), []byte(" # "))
	return name
}

// testFile reads jest's "src/a.test.js (5.1 s)".
func testFile(rest []byte) []byte {
	file, _, _ := bytes.Cut(bytes.TrimSpace(rest), []byte{' '})
	extension := string(file[bytes.LastIndexByte(file, '.')+1:])
	// Vitest repeats the names of failed tests after "FAIL", with their files.
	if bytes.Contains(rest, []byte(" > ")) ||
		!slices.Contains([]string{"js", "jsx", "ts", "tsx", "mjs", "cjs", "mts", "cts"}, extension) {
		return nil
	}
	return file
}

// markedName reads what follows a tick or a cross, without the time or the count of tests at its end.
func markedName(rest []byte) []byte {
	if bytes.Equal(rest, []byte("failing tests:")) {
		return nil
	}
	for _, opening := range []string{" ", " ("} {
		at := bytes.LastIndex(rest, []byte(opening))
		if at > 0 && isMeasure(rest[at+len(opening):], opening) {
			rest = bytes.TrimRight(rest[:at], " ")
		}
	}
	return rest
}

func isMeasure(text []byte, opening string) bool {
	unit := bytes.TrimLeft(text, "0123456789. ")
	if opening == " " {
		return len(unit) < len(text) && string(unit) == "ms"
	}
	return len(unit) < len(text) &&
		(string(unit) == "ms)" || string(unit) == "s)" || bytes.HasPrefix(unit, []byte("test")))
}
