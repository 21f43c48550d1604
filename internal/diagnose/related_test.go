//go:build unix

package diagnose

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	pi "github.com/timebox/timebox/internal/sys/inspect"
)

// threadAt stands at the first of these lines of the file "a", in a library's call.
func threadAt(wait stack.Wait, lines ...int) stack.Thread {
	t := stack.Thread{Wait: wait, Frames: []stack.Frame{{Function: "wait"}}}
	for _, line := range lines {
		t.Frames = append(t.Frames, stack.Frame{File: "a", Line: line, Own: true})
	}
	return t
}

func lockingAt(line int) stack.Thread {
	t := threadAt(stack.Blocked, line)
	t.TakesLock, t.Test = true, "TestA"
	return t
}

func diagnoseThreads(threads ...stack.Thread) (f Finding, related string) {
	p := process("program", pi.CallFutex)
	f = watch(still("", p)).DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{p.PID: {Threads: threads}}})
	for _, place := range f.Related {
		related += fmt.Sprintf("%s*%d ", place.Location, place.Count)
	}
	return f, related
}

func TestBothSidesOfADeadlockComeFirstAndAreNamed(t *testing.T) {
	test := threadAt(stack.Blocked, 30, 31, 32)
	test.Test, test.RunsTest = "TestA", true
	idle := threadAt(stack.Blocked, 40)
	f, related := diagnoseThreads(lockingAt(10), threadAt(stack.Timed, 50), idle, idle, test, lockingAt(10), lockingAt(20))
	if want := "a:10*1 a:20*1 a:30*1 a:32*1 a:40*2 a:50*1 "; related != want {
		t.Errorf("got %q, want %q", related, want)
	}
	if clause := f.Clause("was"); !strings.HasSuffix(clause, "at a:20 and another at a:10") {
		t.Errorf("got %q", clause)
	}
}

func TestTheLineOfTheTestIsShownAmongAnyNumberOfPlaces(t *testing.T) {
	test := threadAt(stack.Blocked, 99)
	test.Test, test.RunsTest = "TestA", true
	var threads []stack.Thread
	for line := range 20 {
		threads = append(threads, lockingAt(line+1))
	}
	f, related := diagnoseThreads(append(threads, test)...)
	if len(f.Related) != maxRelated || !strings.HasSuffix(related, "a:99*1 ") || f.OtherSide != "" {
		t.Errorf("got %q, and the other side %q", related, f.OtherSide)
	}
}

func TestAMissingLineHasAReason(t *testing.T) {
	for _, c := range []struct {
		program, want string
		err           error
	}{
		{"python", "no time", fmt.Errorf("reading: %w", context.DeadlineExceeded)},
		{"python", "no permission", fs.ErrPermission},
		{"python", "this system does not show", errors.ErrUnsupported},
		{"python", "too new", errors.New("too new")},
		{"perl", "no reader for the stacks of perl", nil},
		{"curl", "no line of yours", stack.ErrOtherRuntime},
	} {
		p := process(c.program, pi.CallSleep)
		f := watch(still("", p)).DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{}, Errors: map[int]error{p.PID: c.err}})
		if !strings.Contains(f.Reason, c.want) || slices.Contains([]string{"", "unknown"}, string(f.Kind)) {
			t.Errorf("%s: got %q, want %q", f.Kind, f.Reason, c.want)
		}
	}
}
