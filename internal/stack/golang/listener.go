package golang

import (
	"encoding/json"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// listener takes the tracebacks of test programs out of their output, or out of that of the go command.
type listener struct {
	asked []stack.Target
	// open has the tracebacks under way. Only "go test -json" mixes several, and then gives the package of each.
	open map[string]*traceback
	all  []*traceback
	// verdict is the go command's FAIL, which is left out if it is the last line.
	verdict string
}

// Listen returns a listener for test programs that get QUIT.
func Listen(asked []stack.Target) stack.Listener {
	return &listener{asked: asked, open: map[string]*traceback{}}
}

// event is a line of "go test -json".
type event struct{ Action, Package, Test, Output string }

func (l *listener) Hear(line string) string {
	held := l.verdict
	if l.verdict = ""; line == "FAIL\n" && l.Answered() {
		l.verdict = line
		return held
	}
	return held + l.hearEvent(line)
}

func (l *listener) hearEvent(line string) string {
	var e event
	if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &e) != nil || e.Package == "" {
		return l.hearFrom("", line)
	}
	switch {
	case e.Action == "fail" && e.Test == "" && l.open[e.Package] != nil:
		return "" // The package has failed only by being asked.
	case e.Action == "output" && e.Output != "" && l.hearFrom(e.Package, e.Output) == "":
		return ""
	}
	return line
}

func (l *listener) hearFrom(source, line string) (own string) {
	before, begins := strings.CutSuffix(line, "SIGQUIT: quit\n")
	current := l.open[source]
	switch {
	case begins && len(l.all) < len(l.asked):
		l.open[source] = new(traceback)
		l.all = append(l.all, l.open[source])
		return before
	case current == nil:
		return line
	}
	return current.hear(line)
}

// Flush has nothing, since a call that still lacks its place is where a traceback was cut off.
func (*listener) Flush() string { return "" }

func (l *listener) Answered() bool {
	complete := 0
	for _, t := range l.all {
		if t.part >= inRegisters {
			complete++
		}
	}
	return complete == len(l.asked)
}

func (l *listener) Dumps() map[int]*stack.Dump {
	dumps := map[int]*stack.Dump{}
	for _, t := range l.all {
		for _, target := range l.asked {
			if t.part < inRegisters || len(t.goroutines) > maxGoroutines {
				break
			}
			if dump := t.explain(target); dump != nil && (len(l.asked) == 1 || testsFolderOf(target, dump)) {
				dumps[target.Process().PID] = dump
			}
		}
	}
	return dumps
}
