// Package stacktest runs real programs for the tests of stack readers, judges what a reader makes of them,
// and replays what it saw.
package stacktest

import (
	"context"
	"errors"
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

// timeout is how long a program may take to get where a test expects it.
const timeout = time.Minute

// Need skips the test unless a program is installed.
func Need(t testing.TB, program string) {
	t.Helper()
	_, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("needs %s", program)
	}
}

// Each runs a subtest for the usual program, and for each of a comma-separated list of others.
func Each(t *testing.T, usual, others string, test func(t *testing.T, program string)) {
	for _, program := range strings.FieldsFunc(usual+","+others, func(r rune) bool { return r == ',' }) {
		t.Run(program, func(t *testing.T) { test(t, program) })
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

// Files are a program's sources by name.
type Files map[string]string

// Write puts the files in a new folder, and returns that.
func (files Files) Write(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	return dir
}

// Program is a running command, which ends with the test.
type Program struct {
	PID int
	Dir string
	// Undisturbed keeps readers from stopping a running thread.
	Undisturbed bool

	t      testing.TB
	output string
	spins  bool
}

// Start runs a command in a new folder with the given files, or skips the test if it is not installed.
func Start(t testing.TB, files Files, command ...string) *Program {
	t.Helper()
	return StartIn(t, files.Write(t), command...)
}

// StartIn is like Start for a folder that exists.
func StartIn(t testing.TB, dir string, command ...string) *Program {
	t.Helper()
	Need(t, command[0])
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	must(t, cmd.Start())
	p := &Program{PID: cmd.Process.Pid, Dir: dir, t: t, output: output.Name()}
	t.Cleanup(func() {
		for _, process := range p.Processes() {
			_ = Signal(&process, os.Kill)
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Signal reaches a process only while it is the one that was listed.
func Signal(process *inspect.Process, signal os.Signal) error {
	handle, err := os.FindProcess(process.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	now, found := inspect.Get(process.PID)
	if process.PID <= 1 || !found || !now.Same(process) {
		return os.ErrProcessDone
	}
	return handle.Signal(signal)
}

// Processes are the command and its descendants.
func (p *Program) Processes() []inspect.Process {
	root, found := inspect.Get(p.PID)
	if !found {
		return nil
	}
	below, err := inspect.Descendants(p.PID)
	must(p.t, err)
	return inspect.Inspect(append([]inspect.Process{root}, below...), inspect.Activity).Processes
}

// Output is what it has written to stdout and stderr.
func (p *Program) Output() string {
	content, err := os.ReadFile(p.output)
	must(p.t, err)
	return string(content)
}

// Until waits for the named event.
func (p *Program) Until(event string, happened func() bool) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), timeout)
	defer cancel()
	if stack.Poll(ctx, happened) != nil {
		p.t.Fatalf("waited in vain for %s; the output is:\n%s", event, p.Output())
	}
}

// Prints waits until the program has written a text.
func (p *Program) Prints(text string) *Program {
	p.t.Helper()
	p.Until(text, func() bool { return strings.Contains(p.Output(), text) })
	return p
}

// Settle waits until the program has reached its hang, going by the scheduler alone. It must not sleep on
// its way there. One that spins must be known to have nothing else left to do, as by Prints.
func (p *Program) Settle(spins bool) *Program {
	p.t.Helper()
	p.spins = spins
	if spins {
		p.spinFor(30 * time.Millisecond)
		return p
	}
	// A snapshot takes time, so one thread could wake another unseen. That would show in the next one's counts.
	const enough = 2
	var before []uint64
	alike := 0
	p.Until("all threads to rest", func() bool {
		busy, _, wakeups := p.activity()
		if busy > 0 || !slices.Equal(wakeups, before) {
			alike = 0
		}
		before, alike = wakeups, alike+1
		return alike > enough
	})
	return p
}

// spinFor waits until the program has used so much CPU while only one of its threads was busy.
func (p *Program) spinFor(span time.Duration) {
	p.t.Helper()
	busyBefore, cpuBefore, _ := p.activity()
	p.Until("one thread to spin", func() bool {
		busy, cpu, _ := p.activity()
		if busy == 1 && busyBefore == 1 {
			span -= cpu - cpuBefore
		}
		busyBefore, cpuBefore = busy, cpu
		return span <= 0
	})
}

func (p *Program) activity() (busyThreads int, cpu time.Duration, wakeups []uint64) {
	for _, process := range p.Processes() {
		cpu += process.CPU
		for _, thread := range process.Threads {
			wakeups = append(wakeups, thread.Wakeups)
			if thread.State == inspect.Running || thread.State == inspect.Disk {
				busyThreads++
			}
		}
	}
	return busyThreads, cpu, wakeups
}

// Open gives a process as a reader sees it, until the test ends.
func (p *Program) Open(process *inspect.Process) stack.Target {
	p.t.Helper()
	memory, err := inspect.OpenMemory(process, !p.Undisturbed)
	must(p.t, err)
	p.t.Cleanup(func() { _ = memory.Close() })
	return memory
}

// Root is the command's own process as a reader sees it now.
func (p *Program) Root() stack.Target { return p.Open(&p.Processes()[0]) }

// Benchmark times readings of a process, each of which must end with the given error or none.
func Benchmark(b *testing.B, read stack.Reader, target stack.Target, want error) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := read(b.Context(), target)
		if !errors.Is(err, want) {
			b.Fatal(err)
		}
	}
}
