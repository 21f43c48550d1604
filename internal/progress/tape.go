package progress

import "bytes"

// tapeState follows the TAP of tape and its kin, where a comment names each test and "ok" is one assertion.
type tapeState uint8

const (
	outsideTape tapeState = iota
	afterTAPVersion
	insideTape
)

// readTape reports whether it has taken the line.
func (s *steps) readTape(line []byte) bool {
	r := &s.runners
	if r.tape == outsideTape {
		if bytes.HasPrefix(line, []byte("TAP version ")) {
			r.tape = afterTAPVersion
		}
		return false
	}
	name, isComment := bytes.CutPrefix(line, []byte("# "))
	isPlan := bytes.HasPrefix(line, []byte("1.."))
	// node --test prints a program's own output as comments too.
	if bytes.HasPrefix(name, []byte("Subtest: ")) || r.tape == afterTAPVersion && !isComment {
		r.tape, r.current = outsideTape, ""
		return false
	}
	if (isComment || isPlan) && r.tape == insideTape {
		s.completeTest(r.current)
	}
	if isComment {
		r.tape, r.current = insideTape, stepName(name)
	} else if isPlan {
		r.tape, r.current = outsideTape, ""
	}
	return true
}
