package python

import (
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// tracebacks takes those of a KeyboardInterrupt out of a stream. One comes in a chain with the exceptions that were
// being handled at the time, which go too, and with those that it has led to. These stay, since they tell of a failed
// clean-up.
type tracebacks struct {
	*printout
	// chain is being heard, and held is its text.
	chain []*traceback
	held  strings.Builder
	// answer is the first chain that had an interrupt.
	answer []*traceback
}

// traceback is one exception's. Its calls have the outermost first.
type traceback struct {
	calls []stack.Frame
	// exception is "" until its last line has come.
	exception string
	text      strings.Builder
}

// Listen returns a listener for a Python that gets INT.
func Listen(target stack.Target) stack.Listener { return &tracebacks{printout: newPrintout(target)} }

func (l *tracebacks) Hear(line string) (own string) {
	const header, maxHeld = "Traceback (most recent call last):\n", 1 << 20
	if l.held.Len() > maxHeld {
		own = l.Flush()
	}
	text := withoutColours(line)
	before, begins := strings.CutSuffix(line, header)
	var last *traceback
	if len(l.chain) > 0 {
		last = l.chain[len(l.chain)-1]
	}
	switch {
	case begins:
		// The program's own last line may have been unfinished.
		if before != "" || last != nil && !strings.HasSuffix(l.held.String(), "\n\n") {
			own += l.Flush() + before
		}
		line, l.chain = header, append(l.chain, new(traceback))
		l.chain[len(l.chain)-1].text.WriteString(line)
	case strings.HasPrefix(text, "Exception ignored "):
		own += l.Flush() // This goes with the traceback that follows.
	case last == nil:
		return own + l.Flush() + line
	case last.exception == "" && strings.HasPrefix(text, "  "):
		if call, isCall := parseCall(text); isCall {
			last.calls = append(last.calls, call)
		}
		last.text.WriteString(line)
	case last.exception == "" && text != "\n":
		last.exception = text
		last.text.WriteString(line)
	case text != "\n" &&
		!stack.HasPrefix(text, "During handling of the above exception", "The above exception was the direct cause"):
		return own + l.Flush() + line
	}
	l.held.WriteString(line)
	return own
}

func (l *tracebacks) Flush() (own string) {
	if first := slices.IndexFunc(l.chain, isInterrupt); first < 0 {
		own = l.held.String()
	} else {
		for _, later := range l.chain[first+1:] {
			if later.exception != "" && !isInterrupt(later) && !isCancellation(later) {
				own += later.text.String()
			}
		}
		if l.answer == nil {
			l.answer = l.chain
		}
	}
	l.chain = nil
	l.held.Reset()
	return own
}

func (l *tracebacks) Answered() bool {
	return l.answer != nil || slices.ContainsFunc(l.chain, isInterrupt)
}

func isInterrupt(t *traceback) bool { return strings.HasPrefix(t.exception, "KeyboardInterrupt") }

// isCancellation knows what asyncio makes of an interrupt in a task.
func isCancellation(t *traceback) bool {
	return strings.HasPrefix(t.exception, "asyncio.exceptions.CancelledError")
}

// Dumps takes the first exception that INT has raised. Its traceback starts where that was caught, and those after it
// have the calls that lead there.
func (l *tracebacks) Dumps() map[int]*stack.Dump {
	first := slices.IndexFunc(l.answer, func(t *traceback) bool { return isInterrupt(t) || isCancellation(t) })
	if first < 0 || len(l.answer[first].calls) == 0 {
		return nil
	}
	calls := l.answer[first].calls
	for _, later := range l.answer[first+1:] {
		catcher := slices.IndexFunc(later.calls, func(f stack.Frame) bool {
			return f.File == calls[0].File && f.Function == calls[0].Function
		})
		calls = append(slices.Clip(later.calls[:max(catcher, 0)]), calls...)
	}
	return l.explain(l.framesOf(calls), isCancellation(l.answer[first]))
}

// parseCall reads `  File "/src/a.py", line 12, in run`.
func parseCall(text string) (call stack.Frame, ok bool) {
	rest, isCall := strings.CutPrefix(strings.TrimSuffix(text, "\n"), `  File "`)
	file, rest, _ := strings.Cut(rest, `", line `)
	number, function, hasFunction := strings.Cut(rest, ", in ")
	line, err := strconv.ParseUint(number, 10, 31)
	return stack.Frame{Function: function, File: file, Line: int(line)}, isCall && hasFunction && err == nil
}

func withoutColours(line string) string {
	var plain strings.Builder
	for found := true; found; {
		var before string
		before, line, found = strings.Cut(line, "\x1b[")
		plain.WriteString(before)
		line = strings.TrimPrefix(strings.TrimLeft(line, "0123456789;"), "m")
	}
	return plain.String()
}
