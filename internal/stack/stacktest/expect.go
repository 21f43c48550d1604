package stacktest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const readings = 30

// Want is what a dump should show of its first thread.
type Want struct {
	// Function is that of its innermost own frame, or "" if it should have no line of the user's. That frame's
	// line has the text Mark, or HERE by default.
	Function, Mark string
	Test           string
	Wait           stack.Wait
	MainReturned   bool
	// Threadless allows it to have no thread of the system's, as a parked goroutine has none.
	Threadless bool
	// Check, if set, says what else is wrong with a dump, or returns "".
	Check func(*stack.Dump) string
}

// Expect reads a program that has settled many times. Every reading must be right or give no line, and most
// must be right. In a reading, one process must be as wanted; the others may stand on its line or on one
// marked ALSO. Expect returns a dump that is right.
func (p *Program) Expect(read stack.Reader, want Want) (match *stack.Dump) {
	p.t.Helper()
	var misses []string
	for range readings {
		dumps, errs := p.readAll(read)
		right, problem := want.judge(dumps)
		switch {
		case problem != "":
			p.t.Fatalf("a reading is wrong: %s\n%s", problem, Format(dumps...))
		case right != nil:
			match = right
		default:
			misses = append(misses, fmt.Sprintf("%v\n%s", errs, Format(dumps...)))
		}
		// While it waits for a CPU, all readings would see one moment of it.
		if p.spins {
			p.spinFor(time.Nanosecond)
		}
	}
	if 2*len(misses) >= readings {
		p.t.Fatalf("%d of %d readings gave no line, as did this one: %s", len(misses), readings, misses[0])
	}
	return match
}

func (p *Program) readAll(read stack.Reader) (dumps []*stack.Dump, errs []error) {
	for _, process := range p.Processes() {
		var dump *stack.Dump
		memory, err := inspect.OpenMemory(&process, !p.Undisturbed)
		if err == nil {
			dump, err = read(p.t.Context(), memory)
			_ = memory.Close()
		}
		if err != nil {
			errs = append(errs, err)
		} else if len(dump.Threads) > 0 {
			dumps = append(dumps, dump)
		}
	}
	return dumps, errs
}

// judge returns the dump that is right, or what is wrong. An empty reading has neither.
func (w Want) judge(dumps []*stack.Dump) (right *stack.Dump, problem string) {
	for _, dump := range dumps {
		place, test := Place(dump), dump.Threads[0].Test
		switch {
		case test != "" && test != w.Test:
			return nil, "the test should be " + w.Test
		case len(dump.Threads[0].Frames) == 0 && dump.Threads[0].Wait == stack.Unclear && w.Wait != stack.Unclear:
			// It was caught between two states, so the reading is empty.
		case w.Wait == stack.Running && dump.Threads[0].Wait == stack.Unclear && Marks(place, cmp.Or(w.Mark, "HERE")):
			// It stood still for a moment, as for a collection. The reading is not wrong, but it does not count
			// as right.
		case w.Function == "" && place.Line == 0, w.Function != "" && Marks(place, cmp.Or(w.Mark, "HERE")):
			mistake := w.compare(dump)
			if mistake == "" {
				right = dump
			}
			problem = cmp.Or(problem, mistake)
		case place.Line != 0 && !Marks(place, "ALSO"):
			return nil, fmt.Sprintf("%s:%d is not the line", place.File, place.Line)
		}
	}
	if right != nil {
		return right, ""
	}
	return nil, problem
}

func (w Want) compare(dump *stack.Dump) string {
	first := dump.Threads[0]
	switch {
	case Place(dump).Function != w.Function || first.Test != w.Test || first.Wait != w.Wait,
		dump.MainReturned != w.MainReturned:
		return fmt.Sprintf("want %+v", w)
	case first.ID == 0 && !w.Threadless:
		return "the thread has no id"
	case w.Check != nil:
		return w.Check(dump)
	}
	return ""
}

// Place is the first thread's innermost frame in the user's code, or a zero frame.
func Place(dump *stack.Dump) stack.Frame {
	if len(dump.Threads) == 0 || dump.Threads[0].InnermostOwn() < 0 {
		return stack.Frame{}
	}
	return dump.Threads[0].Frames[dump.Threads[0].InnermostOwn()]
}

// Marks reports whether a frame's line has the given text.
func Marks(frame stack.Frame, text string) bool {
	source, _ := os.ReadFile(frame.File)
	lines := strings.Split(string(source), "\n")
	return filepath.IsAbs(frame.File) && frame.Line > 0 && frame.Line <= len(lines) &&
		strings.Contains(lines[frame.Line-1], text)
}

// Format shows dumps in a test's log.
func Format(dumps ...*stack.Dump) string {
	var text strings.Builder
	for _, dump := range dumps {
		fmt.Fprintf(&text, "%.3000s\n", strings.ReplaceAll(fmt.Sprintf("%+v", dump), "{Function:", "\n\t{Function:"))
	}
	return text.String()
}

// NeverMisplaces reads a spinning program many times. Each line of it must bear the prefix and the name of its function
// as a mark, and most readings must give a line.
func (p *Program) NeverMisplaces(t *testing.T, read stack.Reader, prefix string) {
	const readings = 200
	target, placed := p.Root(), 0
	for i := range readings {
		// While the program waits for a CPU, all readings would see one moment of it.
		if i%40 == 0 {
			p.Settle(true)
		}
		dump, err := read(t.Context(), target)
		if err != nil || Place(dump).Line == 0 {
			continue
		}
		placed++
		if place := Place(dump); !Marks(place, prefix+place.Function) {
			t.Fatalf("misplaced: %+v", place)
		}
	}
	if placed <= readings/2 {
		t.Errorf("only %d of %d readings gave a line", placed, readings)
	}
}

// Declines checks that a reader refuses a target with exactly that message.
func Declines(t *testing.T, read stack.Reader, target stack.Target, want string) {
	t.Helper()
	if _, err := read(t.Context(), target); fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
