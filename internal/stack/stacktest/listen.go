package stacktest

import (
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Exterior is the command's own process as it shows where memory does not.
func (p *Program) Exterior() stack.Target {
	p.t.Helper()
	target, err := inspect.OpenExterior(&p.Processes()[0])
	must(p.t, err)
	return target
}

// Hear gives a listener a whole stream, and returns what it has left of that.
func Hear(listener stack.Listener, text string) string {
	var own strings.Builder
	for line := range strings.Lines(text) {
		own.WriteString(listener.Hear(line))
	}
	return own.String() + listener.Flush()
}

// Judge fails the test unless a dump is as wanted.
func (w Want) Judge(t *testing.T, dump *stack.Dump) {
	t.Helper()
	if dump == nil {
		t.Fatal("there is no dump")
	}
	if right, problem := w.judge([]*stack.Dump{dump}); right == nil {
		t.Errorf("the dump is wrong: %s\n%s", problem, Format(dump))
	}
}

// FuzzListener checks that a listener gives well-formed dumps, adds nothing to a stream, and leaves one as it is that
// lacks the cue.
func FuzzListener(f *testing.F, cue string, listen func() stack.Listener) {
	f.Fuzz(func(t *testing.T, text string) {
		listener := listen()
		own := Hear(listener, text)
		// Escapes can spell the cue in other ways.
		if len(own) > len(text) || own != text && !strings.Contains(text, cue) && !strings.ContainsAny(text, "\\\x1b") {
			t.Errorf("left %q", own)
		}
		for _, dump := range listener.Dumps() {
			CheckShape(t, dump)
		}
	})
}
