// Package stacktest runs real programs for the tests of stack readers, and replays what a reader saw of them.
package stacktest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// patience is how long a program may take to get where a test expects it.
const patience = 20 * time.Second

// Need skips the test unless a program is installed.
func Need(t testing.TB, program string) {
	t.Helper()
	_, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("needs %s", program)
	}
}

// Run runs a command, such as a compiler, to its end.
func Run(t testing.TB, dir string, command ...string) {
	t.Helper()
	Need(t, command[0])
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
}

// Start starts a program that lasts until the test ends, and gives its pid once it has printed a line
// that ends in "ready".
func Start(t testing.TB, dir string, command ...string) int {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	giveUp := time.AfterFunc(patience, func() { _ = output.Close() })
	defer giveUp.Stop()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), "ready") {
			return cmd.Process.Pid
		}
	}
	t.Fatalf("%v never got ready", command)
	return 0
}

// Rest waits until exactly so many of a process's threads keep running, and the others lie still.
func Rest(t testing.TB, pid, running int) {
	t.Helper()
	const enough = 3
	for start, calm := time.Now(), 0; calm < enough; time.Sleep(2 * time.Millisecond) {
		busy := slices.DeleteFunc(snapshot(t, pid).Threads, func(t inspect.Thread) bool {
			return t.State != inspect.Running && t.State != inspect.Disk
		})
		calm++
		if len(busy) != running {
			calm = 0
		}
		if time.Since(start) > patience {
			t.Fatalf("%d threads are running, want %d", len(busy), running)
		}
	}
}

func snapshot(t testing.TB, pid int) *inspect.Process {
	t.Helper()
	p, ok := inspect.Get(pid)
	if !ok {
		t.Fatalf("process %d is gone", pid)
	}
	return &inspect.Inspect([]inspect.Process{p}, inspect.Activity).Processes[0]
}

// Open takes a snapshot of a process and holds it until the test ends.
func Open(t testing.TB, pid int, mayStop bool) stack.Target {
	t.Helper()
	target, err := tryOpen(t, pid, mayStop)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// Look reads a process until its dump passes check, which says what is amiss or gives "". No event
// tells when a program has gone from printing "ready" to its hang.
func Look(t testing.TB, read stack.Reader, pid int, mayStop bool, check func(*stack.Dump) string) *stack.Dump {
	t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		var dump *stack.Dump
		target, err := tryOpen(t, pid, mayStop) // The only thread that its snapshot has may have ended since.
		if err == nil {
			dump, err = read(context.Background(), target)
		}
		problem := fmt.Sprint(err)
		if err == nil {
			problem = check(dump)
		}
		if problem == "" {
			return dump
		}
		if time.Since(start) > patience {
			t.Fatalf("%s\n%s", problem, Format(dump))
		}
	}
}

// Benchmark times looks at a process, each of which must end with the given error or none.
func Benchmark(b *testing.B, read stack.Reader, pid int, want error) {
	target := Open(b, pid, true)
	b.ReportAllocs()
	for b.Loop() {
		_, err := read(context.Background(), target)
		if !errors.Is(err, want) {
			b.Fatal(err)
		}
	}
}

// Want is what the first thread of a dump should show.
type Want struct {
	// Function is that of its innermost own frame, whose line ends with the comment "// at: " and Mark.
	Function, Mark string
	Test           string
	Wait           stack.Wait
}

// Check is for [Look].
func (w Want) Check(dump *stack.Dump) string {
	if len(dump.Threads) == 0 {
		return "no threads"
	}
	first := dump.Threads[0]
	got := Want{Test: first.Test, Wait: first.Wait}
	own := slices.IndexFunc(first.Frames, func(f stack.Frame) bool { return f.Own })
	if own >= 0 {
		got.Function, got.Mark = first.Frames[own].Function, Mark(first.Frames[own])
	}
	if got != w {
		return fmt.Sprintf("got %+v, want %+v", got, w)
	}
	return ""
}

// Mark gives what follows "// at: " on a frame's line, or else the place itself.
func Mark(frame stack.Frame) string {
	source, _ := os.ReadFile(frame.File)
	lines := strings.Split(string(source), "\n")
	if filepath.IsAbs(frame.File) && frame.Line >= 1 && frame.Line <= len(lines) {
		_, mark, found := strings.Cut(lines[frame.Line-1], "// at: ")
		if found {
			return mark
		}
	}
	return fmt.Sprintf("%s:%d", frame.File, frame.Line)
}

// Format shows a dump in a test's log.
func Format(dump *stack.Dump) string {
	if dump == nil {
		return "no dump"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d threads, main returned: %t\n", len(dump.Threads), dump.MainReturned)
	for _, thread := range dump.Threads[:min(len(dump.Threads), 6)] {
		fmt.Fprintf(&text, "thread %d, test %q, wait %d\n", thread.ID, thread.Test, thread.Wait)
		for _, f := range thread.Frames {
			fmt.Fprintf(&text, "\t%s %s:%d own=%t\n", f.Function, f.File, f.Line, f.Own)
		}
	}
	return text.String()
}
