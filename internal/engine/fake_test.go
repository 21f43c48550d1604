package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// fakeTree is a command with at most one child. With synctest's clock, its runs are exact to the nanosecond.
type fakeTree struct {
	// ignores makes both deaf to all but KILL, and killFails is what Kill then returns at its deadline.
	ignores   bool
	killFails error
	blind     bool
	isTool    bool
	name      string
	// read stands in for the readers of stacks. Without it, no process can be read.
	read func(context.Context, survey.Access) *stack.Dump
	// work is the CPU time that the command gains with each listing, and used their sum.
	work, used time.Duration
	// measure, if set, fills in the processes of each snapshot.
	measure func([]inspect.Process)

	began   time.Time
	changed chan struct{}
	mu      sync.Mutex
	exit    *sys.Exit
	child   bool
	// log has each signal with its time.
	log []string
}

func (f *fakeTree) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (f *fakeTree) end(exit sys.Exit) { f.update(func() { f.exit = &exit }) }

func (f *fakeTree) receive(sig sys.Signal, fatal bool) {
	f.update(func() {
		f.log = append(f.log, fmt.Sprint(sig.Name(), " at ", time.Since(f.began)))
		if fatal && f.exit == nil {
			f.exit = &sys.Exit{Signal: sig}
		}
		f.child = f.child && !fatal
	})
}

func (f *fakeTree) Signal(sig sys.Signal) { f.receive(sig, !f.ignores) }

// Interrupt takes the command for a tool that ignores INT, if isTool is set.
func (f *fakeTree) Interrupt(sys.Signal) []inspect.Process {
	if !f.isTool {
		return nil
	}
	f.receive(sys.Interrupt, false)
	return f.living()
}

func (f *fakeTree) Inquire(q proc.Inquiry) { f.receive(q.Signal, !f.ignores) }

func (f *fakeTree) EndCleanUp() []inspect.Process {
	f.Signal(sys.Terminate)
	return nil
}

func (f *fakeTree) Kill(deadline time.Time) error {
	f.receive(sys.Kill, f.killFails == nil)
	if errors.Is(f.killFails, proc.ErrOutOfTime) {
		time.Sleep(time.Until(deadline))
	}
	return f.killFails
}

func (f *fakeTree) Exit() (sys.Exit, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.exit == nil {
		return sys.Exit{}, false
	}
	return *f.exit, true
}

func (f *fakeTree) living() (members []inspect.Process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.exit == nil {
		members = append(members, inspect.Process{PID: 10, Name: cmp.Or(f.name, "command")})
	}
	if f.child {
		members = append(members, inspect.Process{PID: 11, Parent: 10, Name: "child"})
	}
	return members
}

func (f *fakeTree) Members() ([]inspect.Process, error) {
	if f.blind {
		return nil, errors.New("no listing")
	}
	members := f.living()
	if f.work > 0 && len(members) > 0 {
		f.used += f.work
		members[0].CPU = f.used
	}
	return members, nil
}

func (f *fakeTree) Snapshot(inspect.Depth) (inspect.Snapshot, time.Duration) {
	processes := f.living()
	if f.measure != nil {
		f.measure(processes)
	}
	return inspect.Snapshot{Processes: processes}, 0
}

func (*fakeTree) Handle(inspect.Process) proc.Handle { return proc.Handle{} }

func (f *fakeTree) Empty() bool                          { return len(f.living()) == 0 }
func (f *fakeTree) Changed() <-chan struct{}             { return f.changed }
func (*fakeTree) PID() int                               { return 10 }
func (*fakeTree) TellsWhenEmpty() bool                   { return true }
func (*fakeTree) SignalStragglers(sys.Signal)            {}
func (*fakeTree) End(time.Duration, time.Duration) error { return nil }
func (*fakeTree) ReapCommand()                           {}
func (*fakeTree) Leave()                                 {}
func (*fakeTree) Close()                                 {}

// fakeSource gives what is sent to written.
type fakeSource struct {
	written  chan string
	finished chan struct{}
}

func (s fakeSource) Read(p []byte) (int, error) {
	select {
	case text, open := <-s.written:
		if !open {
			return 0, io.EOF
		}
		return copy(p, text), nil
	case <-s.finished:
		return 0, io.EOF
	}
}

func (s fakeSource) Finish() { close(s.finished) }
func (fakeSource) Widen(int) {}
func (fakeSource) Discard()  {}
func (fakeSource) Close()    {}

// scene is a run on a fake tree.
type scene struct {
	*Run
	tree   *fakeTree
	stdout chan string
}

func startScene(t *testing.T, spec Spec, host Host, tree *fakeTree) scene {
	t.Helper()
	spec.Command, spec.Budget = []string{"command"}, 1000
	host.Began, host.Stdin = time.Now(), ipc.NoFile
	tree.began, tree.changed = host.Began, make(chan struct{}, 1)
	r, err := newRun(spec, host)
	if err != nil {
		t.Fatal(err)
	}
	source := fakeSource{make(chan string), make(chan struct{})}
	r.tree, r.pumps = tree, []*pump{newPump(source, Stdout, r.output, &r.host)}
	r.stacks.read = func(ctx context.Context, _ *inspect.Process, access survey.Access) (*stack.Dump, error) {
		if tree.read == nil {
			return nil, stack.ErrOtherRuntime
		}
		if dump := tree.read(ctx, access); dump != nil {
			return dump, nil
		}
		return nil, v8.ErrUnknownBuild
	}
	r.supervise()
	return scene{r, tree, source.written}
}

// story waits for the end, and tells the signals, the outcome and its time.
func (s scene) story() string {
	e := s.Wait().Report.Envelope
	outcome := "ok"
	if e.Error != nil {
		outcome = string(e.Error.Code)
	}
	if e.Error != nil && e.Error.Diagnosis != nil && e.Error.Diagnosis.Location != "" {
		outcome += "@" + e.Error.Diagnosis.Location
	}
	for _, warning := range e.Warnings {
		outcome += "+" + string(warning.Code)
	}
	return fmt.Sprintf("%v %s %d at %v", s.tree.log, outcome, e.Meta.ExitCode, time.Since(s.tree.began))
}

func (*fakeTree) Mark() string { return "" }
