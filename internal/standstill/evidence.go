package standstill

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// maxProcesses bounds the cost of a look. A larger tree is not proved to stand still.
const maxProcesses = 64

// Tree is a run that has gone quiet.
type Tree struct {
	// Limit is as in [Evidence].
	Limit time.Duration
	// Summarised is the pid of a runner that has printed its final summary, or 0.
	Summarised int
	// Snapshot is a deep one, and Again takes another.
	Snapshot inspect.Snapshot
	Again    func() inspect.Snapshot
}

// FindObstacle gathers the evidence, the cheapest first, and stops at the first obstacle. It signals nothing and stops
// no thread.
func (t Tree) FindObstacle(ctx context.Context) Obstacle {
	e := Evidence{Limit: t.Limit}
	living := withoutZombies(t.Snapshot.Processes)
	if t.Snapshot.Blind != "" || len(living) > maxProcesses {
		return Hidden
	}
	for _, p := range living {
		isHost := func(host inspect.Process) bool { return host.PID == p.Parent && node.IsProgram(host.Name) }
		standsBy := node.StandsBy(&p) && slices.ContainsFunc(living, isHost)
		e.Processes = append(e.Processes, Process{Process: p, StandsBy: standsBy, Finished: p.PID == t.Summarised})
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
	switch {
	case err != nil:
	case p.StandsBy:
		// Its timers only ping its parent, which the proof does not allow to be a test.
		p.Routine = func(sys.Signal) bool { return true }
		for _, t := range p.Threads {
			p.Managed = append(p.Managed, t.ID)
		}
	default:
		p.Rest, err = survey.ReadRest(ctx, &p.Process)
	}
	return err
}

// readRole also settles whether a runner with a summary has finished.
func readRole(ctx context.Context, p *Process) error {
	if p.StandsBy {
		return nil
	}
	// Without debug information, nothing else would show that such a program is in the user's code.
	isTestProgram := len(p.Arguments) > 0 && !strings.Contains(p.Arguments[0], " ") &&
		isNamedAsTests(path.Base(p.Arguments[0]))
	dump, err := survey.Read(ctx, &p.Process, survey.Access{CallsOnly: !p.Finished})
	if errors.Is(err, stack.ErrOtherRuntime) || errors.Is(err, golang.ErrNoUserCode) {
		dump = &stack.Dump{}
	} else if err != nil {
		return err
	}
	showsTest := isTestProgram || slices.ContainsFunc(dump.Threads, func(t stack.Thread) bool { return t.Test != "" })
	hasOwn := slices.ContainsFunc(dump.Threads, func(t stack.Thread) bool {
		return stack.HasOwn(t.Frames) && !t.Uncalled
	})
	p.RunsTests, p.InUserCode = showsTest || survey.IsRunner(&p.Process), showsTest || hasOwn && !dump.Shell
	p.Finished = p.Finished && (dump.MainReturned || dump.RunnerReturned)
	return nil
}

// isNamedAsTests is for programs of Go's, and for those in C and the like, which need no runner.
func isNamedAsTests(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	return slices.Contains(words, "test") || slices.Contains(words, "tests")
}
