package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/python"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Inquiry is a plan to have a runtime print its stacks as it ends. It has no signal if that is a tool which gets INT
// anyway.
type Inquiry struct {
	proc.Inquiry
	// Output is the index of the one among the tree's Outputs on which the answer will come.
	Output   int
	Listener stack.Listener
}

// Tree is a tree that is about to get TERM.
type Tree struct {
	// Processes has parents first.
	Processes []inspect.Process
	// Outputs are the files that timebox reads, stdout first.
	Outputs []string
	// Errors has what Read has said of each process. Plan and Answers put in what more there is to say.
	Errors map[int]error
}

// ErrUnanswered is in the error of a process whose runtime could print its stacks, and has not.
var ErrUnanswered = errors.New("cannot be read from outside")

// isUnreadable reports whether an error of Read means that the system hides the memory, or that the runtime's version
// is unknown. A program that is merely past a reader's limits is not asked, so that its size cannot change how it ends.
func isUnreadable(err error) bool {
	causes := []error{stack.ErrUnknownBuild, errors.ErrUnsupported, os.ErrPermission, os.ErrNotExist}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// Plan picks the first of the suspects that cannot be read and may be asked, or returns nil. Only one answers, since
// two would write across each other. The tests of one go command do not.
func (t Tree) Plan(ctx context.Context, suspects []*inspect.Process) *Inquiry {
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(p *inspect.Process) bool {
		return !isUnreadable(t.Errors[p.PID])
	})
	if len(suspects) == 0 {
		return nil
	}
	if tools := proc.Tools(t.Processes); len(tools) > 0 {
		return t.overhear(tools, suspects)
	}
	for _, p := range suspects {
		target, err := inspect.OpenExterior(p)
		if err != nil || ctx.Err() != nil {
			continue
		}
		inquiry, err := t.askGo(ctx, target)
		if errors.Is(err, stack.ErrOtherRuntime) {
			inquiry, err = t.askPython(target)
		}
		if err == nil {
			return inquiry
		} else if !errors.Is(err, stack.ErrOtherRuntime) {
			t.Errors[p.PID] = fmt.Errorf("%s %w, and %w", p.Name, ErrUnanswered, err)
		}
	}
	return nil
}

// overhear asks nothing in a tree with tools that clean up, which is ended in their way.
func (t Tree) overhear(tools []inspect.Process, suspects []*inspect.Process) *Inquiry {
	tools = slices.DeleteFunc(tools, func(p inspect.Process) bool { return !python.Traits.Runner(&p) })
	at := slices.IndexFunc(suspects, func(p *inspect.Process) bool { return len(tools) == 1 && p.Same(&tools[0]) })
	if at < 0 {
		return nil
	}
	target, err := inspect.OpenExterior(suspects[at])
	if err != nil {
		return nil
	}
	return &Inquiry{Inquiry: proc.Inquiry{Asked: tools}, Listener: python.Overhear(target)}
}

func (t Tree) askPython(target stack.Target) (*Inquiry, error) {
	p := target.Process()
	// A traceback is short enough for tail.
	relays, output, lost := t.follow(p.File(stderr), "cat", "tee", "tail")
	descendants := inspect.Below(t.Processes, func(other *inspect.Process) bool { return other.Parent == p.PID })
	if err := cmp.Or(python.MayInterrupt(target, descendants), lost); err != nil {
		return nil, err
	}
	return &Inquiry{
		proc.Inquiry{Signal: sys.Interrupt, Asked: []inspect.Process{*p}, Relays: relays},
		output, python.Listen(target),
	}, nil
}

func (t Tree) askGo(ctx context.Context, target stack.Target) (*Inquiry, error) {
	if err := golang.MayQuit(ctx, target); err != nil {
		return nil, err
	}
	p, q := target.Process(), &Inquiry{Inquiry: proc.Inquiry{Signal: sys.Quit}}
	asked, file := []stack.Target{target}, p.File(stderr)
	if parent := t.relayingGo(p); parent != nil {
		// It prints the packages in order, so one that runs on would hold back the answer of a later one.
		running := t.testsOf(parent)
		if len(running) == 0 || golang.NextIsLinked(running) {
			return nil, errors.New("go test would start the next package if it were asked")
		}
		for _, other := range running {
			if other.Process().PID != p.PID && golang.MayQuit(ctx, other) == nil {
				asked = append(asked, other)
			}
		}
		q.Relays, file = []inspect.Process{*parent}, parent.File(stdout)
	}
	relays, output, err := t.follow(file, "cat", "tee")
	for _, target := range asked {
		q.Asked = append(q.Asked, *target.Process())
	}
	q.Relays, q.Output, q.Listener = append(q.Relays, relays...), output, golang.Listen(asked)
	return q, err
}

// testsOf returns the test programs that a go command runs.
func (t Tree) testsOf(parent *inspect.Process) (tests []stack.Target) {
	for i := range t.Processes {
		if p := &t.Processes[i]; p.Parent == parent.PID {
			if target, err := inspect.OpenExterior(p); err == nil && golang.IsTestProgram(target) {
				tests = append(tests, target)
			}
		}
	}
	return tests
}

// Answers returns the stacks that the listener has heard, by pid.
func (t Tree) Answers(q *Inquiry) map[int]*stack.Dump {
	dumps, _ := readWith(context.Background(), nil, func(context.Context, stack.Target) (map[int]*stack.Dump, error) {
		return q.Listener.Dumps(), nil
	})
	for _, p := range q.Asked {
		switch dump := dumps[p.PID]; {
		case dump == nil && q.Signal != 0:
			t.Errors[p.PID] = fmt.Errorf("%s %w, and printed no stack of yours on %s",
				p.Name, ErrUnanswered, q.Signal.Name())
		case dump != nil && q.Signal == 0 && !dump.HasOwnFrame() && len(dump.Threads[0].Frames) == 1:
			t.Errors[p.PID] = fmt.Errorf("pytest %w, and prints only its innermost call unless it has --full-trace",
				ErrUnanswered)
		case dump != nil:
			delete(t.Errors, p.PID)
		}
	}
	return dumps
}
