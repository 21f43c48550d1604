package golang

import (
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// traceback is what the runtime prints on QUIT, as far as that has come.
type traceback struct {
	part       part
	goroutines []*printed
	// current is nil where calls belong to no goroutine.
	current *printed
	// call is a line that counts only if its place follows.
	call string
}

type part uint8

const (
	inGoroutines part = iota
	inRegisters
	// inVerdict is after the last register, where the go command reports the end as a failure of the package.
	inVerdict
	over
)

// printed is a goroutine as a traceback has it.
type printed struct {
	id, parentID uint64
	status       string
	frames       []stack.Frame
	creator      stack.Frame
}

// hear returns what is no part of the traceback. Other processes may write between its lines.
func (t *traceback) hear(line string) (own string) {
	text, whole := strings.CutSuffix(line, "\n")
	switch {
	case t.part == over:
		return line
	case t.part == inVerdict && text == "exit status 2":
		return ""
	case t.part == inVerdict:
		if t.part = over; isVerdict(text) {
			return ""
		}
		return line
	case !whole:
		return ""
	case isRegister(text):
		// These are the last on amd64 and on arm64.
		if t.part = inRegisters; stack.HasPrefix(text, "gs ", "fault ") {
			t.part = inVerdict
		}
		return ""
	case t.part == inRegisters:
		return line
	}
	own, t.call = t.call, ""
	if file, number, isPlace := parsePlace(text); isPlace && own != "" {
		t.addCall(strings.TrimSuffix(own, "\n"), file, number)
		return ""
	}
	switch g := parseHeader(text); {
	case g != nil:
		t.begin(g)
	case strings.HasPrefix(text, "[originating from goroutine "):
		t.current = nil
	case text == "" || stack.HasPrefix(text, "PC=0x", "signal arrived during ",
		"non-Go function", "\tgoroutine running on other thread"),
		strings.HasPrefix(text, "...") && strings.HasSuffix(text, " elided..."):
	case strings.HasSuffix(text, ")") || strings.HasPrefix(text, "created by "):
		t.call = line
	default:
		own += line
	}
	return own
}

// begin skips the goroutine 0, which is the stack of a thread.
func (t *traceback) begin(g *printed) {
	t.current = nil
	if g.id != 0 && len(t.goroutines) <= maxGoroutines {
		t.goroutines, t.current = append(t.goroutines, g), g
	}
}

// addCall reads "pkg.(*T).run(0x1, {0x2, 0x3})" and "created by pkg.start in goroutine 7".
func (t *traceback) addCall(call, file string, line int) {
	g := t.current
	creator, isCreator := strings.CutPrefix(call, "created by ")
	switch {
	case g == nil:
	case isCreator:
		function, parent, _ := strings.Cut(creator, " in goroutine ")
		g.creator = stack.Frame{Function: function, File: file, Line: line}
		g.parentID, _ = strconv.ParseUint(parent, 10, 64)
	case len(g.frames) < maxFrames:
		g.frames = append(g.frames,
			stack.Frame{Function: call[:max(strings.LastIndexByte(call, '('), 0)], File: file, Line: line})
	}
}

// parseHeader reads "goroutine 7 gp=0x1 m=nil [chan receive, 2 minutes]:", or gives nil.
func parseHeader(text string) *printed {
	rest, isHeader := strings.CutPrefix(text, "goroutine ")
	number, rest, _ := strings.Cut(rest, " ")
	_, status, hasStatus := strings.Cut(rest, "[")
	if !isHeader || !hasStatus || !strings.HasSuffix(status, "]:") {
		return nil
	}
	id, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return nil
	}
	return &printed{id: id, status: status[:strings.IndexAny(status, " ,]")]}
}

// parsePlace reads "\t/src/a.go:12 +0x1d fp=0x1 sp=0x2 pc=0x3".
func parsePlace(text string) (file string, line int, ok bool) {
	place, indented := strings.CutPrefix(text, "\t")
	place, _, _ = strings.Cut(place, " fp=0x")
	place, _, _ = strings.Cut(place, " +0x")
	colon := strings.LastIndexByte(place, ':')
	if !indented || colon < 1 {
		return "", 0, false
	}
	number, err := strconv.ParseUint(place[colon+1:], 10, 31)
	return place[:colon], int(number), err == nil
}

// isRegister knows "rax    0xca", whose value starts in a fixed column.
func isRegister(text string) bool {
	const firstColumn, lastColumn = 4, 9
	name, value, _ := strings.Cut(text, " ")
	value = strings.TrimLeft(value, " ")
	column := len(text) - len(value)
	if name == "" || !strings.HasPrefix(value, "0x") || column < firstColumn || column > lastColumn {
		return false
	}
	_, err := strconv.ParseUint(value, 0, 64)
	return err == nil
}

// isVerdict knows "FAIL\tPACKAGE\t0.123s".
func isVerdict(text string) bool {
	return strings.HasPrefix(text, "FAIL\t") && strings.Count(text, "\t") == 2 && strings.HasSuffix(text, "s")
}
