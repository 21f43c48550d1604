//go:build linux && !standin

// Package interptest starts hung programs for the tests of the interpreters' readers.
package interptest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Files are a program's sources by name. The word HERE marks the line where it will be stuck.
type Files map[string]string

// Program is a running command, which ends with the test.
type Program struct {
	PID int
	Dir string

	t      testing.TB
	files  Files
	output string
}

// Each runs a subtest for the usual program, and for each of a comma-separated list of others.
func Each(t *testing.T, usual, others string, test func(t *testing.T, program string)) {
	for _, program := range strings.FieldsFunc(usual+","+others, func(r rune) bool { return r == ',' }) {
		t.Run(program, func(t *testing.T) { test(t, program) })
	}
}

// Start runs a command in a folder with the given files, or skips the test if it is not installed.
func Start(t testing.TB, files Files, command ...string) *Program {
	t.Helper()
	stacktest.Need(t, command[0])
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	// A shell would set PWD too.
	cmd.Env = append(os.Environ(), "PWD="+dir)
	must(t, cmd.Start())
	p := &Program{PID: cmd.Process.Pid, Dir: dir, t: t, files: files, output: output.Name()}
	t.Cleanup(func() {
		for _, process := range p.Processes() {
			_ = Signal(&process, os.Kill)
		}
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

// Until waits for a condition, which explains itself while it does not hold.
func (p *Program) Until(condition func() (holds bool, state string)) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 20*time.Second)
	defer cancel()
	var state string
	err := stack.Poll(ctx, func() (holds bool) {
		holds, state = condition()
		return holds
	})
	if err != nil {
		p.t.Fatalf("gave up at: %s\noutput: %s", state, p.Output())
	}
}

// AwaitOutput waits until the program has written a text.
func (p *Program) AwaitOutput(text string) {
	p.t.Helper()
	p.Until(func() (bool, string) { return strings.Contains(p.Output(), text), "no " + text })
}

// Open gives a process of the program as a reader sees it.
func (p *Program) Open(process *inspect.Process) stack.Target {
	p.t.Helper()
	memory, err := inspect.OpenMemory(process, false)
	must(p.t, err)
	p.t.Cleanup(func() { _ = memory.Close() })
	return memory
}

// Root is the command's own process as a reader sees it now.
func (p *Program) Root() stack.Target { return p.Open(&p.Processes()[0]) }

// Look reads each process, and leaves out those that give no dump.
func (p *Program) Look(read stack.Reader) (dumps []*stack.Dump, errs []error) {
	for _, process := range p.Processes() {
		memory, err := inspect.OpenMemory(&process, false)
		if err != nil {
			continue
		}
		dump, err := read(p.t.Context(), memory)
		_ = memory.Close()
		if err == nil {
			dumps = append(dumps, dump)
		} else {
			errs = append(errs, err)
		}
	}
	return dumps, errs
}

// Stuck is what a dump says of its first thread, apart from the place.
type Stuck struct {
	Function, Test string
	Wait           stack.Wait
	MainReturned   bool
}

// Await waits until a process is found stuck as described on the marked line, in a thread with an id.
func (p *Program) Await(read stack.Reader, want Stuck) *stack.Dump {
	p.t.Helper()
	var match *stack.Dump
	p.Until(func() (bool, string) {
		dumps, errs := p.Look(read)
		state := fmt.Sprintf("want %+v; errors %v", want, errs)
		for _, dump := range dumps {
			frame := Place(dump)
			if frame.Own && p.Marks(frame, "HERE") && dump.Threads[0].ID != 0 && want == (Stuck{frame.Function, dump.Threads[0].Test, dump.Threads[0].Wait, dump.MainReturned}) {
				match = dump
			}
			state += fmt.Sprintf("\n%.1500s", fmt.Sprintf("%+v", *dump))
		}
		return match != nil, state
	})
	return match
}

// Marks reports whether a frame's line has the given word.
func (p *Program) Marks(frame stack.Frame, word string) bool {
	name, inside := strings.CutPrefix(frame.File, p.Dir+"/")
	lines := strings.Split(p.files[name], "\n")
	return inside && frame.Line > 0 && frame.Line <= len(lines) && strings.Contains(lines[frame.Line-1], word)
}

// Place is the first thread's innermost frame in the user's code, or a zero frame.
func Place(dump *stack.Dump) stack.Frame {
	if len(dump.Threads) == 0 {
		return stack.Frame{}
	}
	frames := dump.Threads[0].Frames
	i := slices.IndexFunc(frames, func(f stack.Frame) bool { return f.Own })
	if i < 0 {
		return stack.Frame{}
	}
	return frames[i]
}
