package python

import (
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// interruption follows the end of pytest's report, and takes nothing out of it. That has the place of the innermost
// call, and with --full-trace those of all, but no function's name.
type interruption struct {
	*printout
	begun, complete bool
	// calls has the outermost first.
	calls []stack.Frame
}

// Overhear returns a listener for a pytest that gets INT.
func Overhear(target stack.Target) stack.Listener {
	return &interruption{printout: newPrintout(target)}
}

func (l *interruption) Hear(line string) string {
	text := strings.TrimSpace(withoutColours(line))
	switch {
	case l.complete:
	case strings.Trim(text, "!") == " KeyboardInterrupt ":
		l.begun = true
	case l.begun && len(l.calls) < maxFrames:
		place, exception, _ := strings.Cut(text+" ", ": ")
		file, number, _ := strings.Cut(place, ":")
		if at, err := strconv.ParseUint(number, 10, 31); err == nil && strings.HasSuffix(file, ".py") {
			l.calls = append(l.calls, stack.Frame{File: file, Line: int(at)})
			l.complete = exception == "KeyboardInterrupt "
		}
	}
	return line
}

func (*interruption) Flush() string { return "" }

func (l *interruption) Answered() bool { return l.complete }

func (l *interruption) Dumps() map[int]*stack.Dump {
	if !l.complete {
		return nil
	}
	for i := range l.calls {
		call := &l.calls[i]
		call.File = l.files.describe(call.File).path
		call.Function = l.scopeOf(*call).function
	}
	frames := l.framesOf(l.calls)
	if len(frames) == 1 && l.isTestFunction(frames[0]) {
		frames = append(frames, frame{place: place{library: pytestCall}})
	}
	return l.explain(frames, false)
}

// isTestFunction tells a test from a fixture or a helper whose name starts like one.
func (l *interruption) isTestFunction(f frame) bool {
	inTestFile := strings.Contains(f.File, "/test_") || strings.HasSuffix(f.File, "_test.py")
	return f.Own && inTestFile && strings.HasPrefix(f.Function, "test") && !l.scopeOf(f.Frame).isFixture
}
