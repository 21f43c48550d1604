package standstill

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// maxProcesses bounds the cost of a look. A larger tree is not proved to stand still.
const maxProcesses = 64

// Tree is a run that has gone quiet.
type Tree struct {
	// Limit and Summarised are as in [Evidence].
	Limit      time.Duration
	Summarised int
	// Snapshot is a deep one, and Again takes another.
	Snapshot inspect.Snapshot
	Again    func() inspect.Snapshot
}

// Look gathers the evidence, the cheapest first, and stops at the first obstacle. It signals nothing and stops no thread.
func (t Tree) Look(ctx context.Context) Obstacle {
	e := Evidence{Limit: t.Limit, Summarised: t.Summarised}
	living := withoutZombies(t.Snapshot.Processes)
	if t.Snapshot.Blind != "" || len(living) > maxProcesses {
		return Hidden
	}
	for _, p := range living {
		isHost := func(host inspect.Process) bool { return host.PID == p.Parent && node.IsProgram(host.Name) }
		e.Processes = append(e.Processes, Process{Process: p, IsCompiler: node.IsCompiler(&p) && slices.ContainsFunc(living, isHost)})
	}
	for _, read := range []func(context.Context, *Process) error{readWakers, readRole} {
		// The tests, which come last, are the likeliest to have an obstacle.
		for i := range slices.Backward(e.Processes) {
			if read(ctx, &e.Processes[i]) != nil {
				return Hidden
			} else if obstacle := e.waker(&e.Processes[i]); obstacle != None {
				return obstacle
			}
		}
	}
	e.Again = living
	if obstacle := e.Obstacle(); obstacle != None {
		return obstacle
	}
	var err error
	e.HeldOutside, err = inspect.HeldOutside(ctx, living)
	if err != nil {
		return Hidden
	}
	e.Again = withoutZombies(t.Again().Processes)
	return e.Obstacle()
}

func withoutZombies(processes []inspect.Process) []inspect.Process {
	return slices.DeleteFunc(slices.Clone(processes), func(p inspect.Process) bool { return p.State == inspect.Zombie })
}

func readWakers(ctx context.Context, p *Process) (err error) {
	p.Wakers, err = inspect.ReadWakers(&p.Process)
	if err == nil {
		p.Rest, err = survey.ReadRest(ctx, &p.Process)
	}
	return err
}

func readRole(ctx context.Context, p *Process) error {
	p.RunsTests = survey.IsRunner(&p.Process) || isNamedAsTests(p.Name)
	dump, err := survey.Read(ctx, &p.Process, survey.Access{CallsOnly: true})
	switch {
	case errors.Is(err, stack.ErrOtherRuntime), errors.Is(err, golang.ErrNoUserCode):
		return nil
	case err != nil:
		return err
	}
	showsTest := slices.ContainsFunc(dump.Threads, func(t stack.Thread) bool { return t.Test != "" })
	p.RunsTests, p.InUserCode = p.RunsTests || showsTest, showsTest || dump.HasOwnFrame() && !dump.Shell
	return nil
}

// isNamedAsTests is for programs in C and the like, which need no runner.
func isNamedAsTests(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' })
	return !strings.Contains(name, ".") && (slices.Contains(words, "test") || slices.Contains(words, "tests"))
}
