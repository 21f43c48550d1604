package engine

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
)

const ms = time.Millisecond

type reader = func(context.Context, survey.Access) *stack.Dump

// takes is a reader that pays no heed to its context.
func takes(d time.Duration) reader {
	return func(context.Context, survey.Access) *stack.Dump {
		time.Sleep(d)
		frames := []stack.Frame{{File: "/app.py", Line: 7, Own: true}}
		return &stack.Dump{Threads: []stack.Thread{{Frames: frames, Wait: stack.Blocked, Test: "test_drain"}}}
	}
}

func inspectorTakes(d time.Duration) reader {
	return func(ctx context.Context, access survey.Access) *stack.Dump {
		if !access.Inspector {
			return nil
		}
		return takes(d)(ctx, access)
	}
}

// at acts on the run once, that long after the previous act.
func at(d time.Duration, acts ...func(scene)) func(scene) {
	return func(s scene) {
		time.Sleep(d)
		for _, act := range acts {
			act(s)
		}
	}
}

func TestAStackReadKeepsTheClock(t *testing.T) {
	limit, all := Spec{Timeout: second}, Spec{Timeout: second, Stacks: StacksAll}
	quick, hangs, term := takes(20*ms), takes(time.Hour), cancels(BySignal(sys.Terminate))
	for name, c := range map[string]struct {
		spec Spec
		tree *fakeTree
		play func(scene)
		want string
	}{
		"a limit":               {limit, &fakeTree{read: quick}, at(0), "[TERM at 1.02s] TIMEOUT@/app.py:7 124 at 1.02s"},
		"not ready":             {Spec{ReadyTimeout: second}, &fakeTree{read: quick}, at(0), "[TERM at 1.02s] NOT_READY@/app.py:7 124 at 1.02s"},
		"off":                   {Spec{Timeout: second, Stacks: StacksOff}, &fakeTree{read: quick}, at(0), "[TERM at 1s] TIMEOUT 124 at 1s"},
		"a reader that hangs":   {limit, &fakeTree{read: hangs}, at(0), "[TERM at 1.16s] TIMEOUT 124 at 1.16s"},
		"the grace stays whole": {limit, &fakeTree{read: hangs, ignores: true}, at(0), "[TERM at 1.16s KILL at 1.66s] TIMEOUT 124 at 1.66s"},
		"KILL as first signal":  {Spec{Timeout: second, Signal: sys.Kill}, &fakeTree{read: quick}, at(0), "[KILL at 1.02s] TIMEOUT@/app.py:7 124 at 1.02s"},
		"an exit meanwhile":     {limit, &fakeTree{read: quick}, at(1010*ms, exits(0)), "[TERM at 1.02s] TIMEOUT@/app.py:7 124 at 1.02s"},

		"a heap":                   {limit, &fakeTree{name: "node", read: takes(300 * ms)}, at(0), "[TERM at 1.3s] TIMEOUT@/app.py:7 124 at 1.3s"},
		"a heap that is too large": {limit, &fakeTree{name: "node", read: hangs, ignores: true}, at(0), "[TERM at 1.41s KILL at 1.91s] TIMEOUT 124 at 1.91s"},
		"no inspector unneeded":    {all, &fakeTree{read: quick}, at(0), "[TERM at 1.02s] TIMEOUT@/app.py:7 124 at 1.02s"},
		"no inspector unasked":     {limit, &fakeTree{read: inspectorTakes(second)}, at(0), "[TERM at 1s] TIMEOUT 124 at 1s"},
		"the inspector":            {all, &fakeTree{read: inspectorTakes(second), ignores: true}, at(0), "[TERM at 2s KILL at 2.5s] TIMEOUT@/app.py:7 124 at 2.5s"},
		"an inspector that hangs":  {all, &fakeTree{read: inspectorTakes(time.Hour)}, at(0), "[TERM at 2.56s] TIMEOUT 124 at 2.56s"},

		"a cancel":                    {Spec{}, &fakeTree{read: quick}, at(1500*ms, term), "[TERM at 1.52s] CANCELLED@/app.py:7 143 at 1.52s"},
		"one that wants no diagnosis": {Spec{StatusOnly: true}, &fakeTree{read: quick}, at(1500*ms, term), "[TERM at 1.5s] CANCELLED 143 at 1.5s"},
		"one signal by two routes":    {Spec{}, &fakeTree{read: quick}, at(1500*ms, term, at(5*ms, term)), "[TERM at 1.52s] CANCELLED@/app.py:7 143 at 1.52s"},
		"a second signal":             {Spec{}, &fakeTree{read: hangs}, at(1500*ms, term, at(100*ms, term)), "[TERM at 1.6s] CANCELLED 143 at 1.6s"},
		"a signal after the limit":    {all, &fakeTree{read: inspectorTakes(second)}, at(1300*ms, term), "[TERM at 1.3s] CANCELLED 143 at 1.3s"},
		"a forced stop": {
			limit, &fakeTree{read: hangs, ignores: true}, at(1010*ms, cancels(ByStop(true))), "[TERM at 1.01s KILL at 1.01s] CANCELLED 137 at 1.01s",
		},
		"a stop takes no look": {Spec{}, &fakeTree{read: quick}, at(1500*ms, cancels(ByStop(false))), "[TERM at 1.5s] CANCELLED 143 at 1.5s"},
		"nor does KILL":        {Spec{}, &fakeTree{read: quick}, at(1500*ms, cancels(BySignal(sys.Kill))), "[KILL at 1.5s] CANCELLED 137 at 1.5s"},
		"the caller's death":   {Spec{Stacks: StacksAll}, &fakeTree{read: hangs}, at(1500*ms, cancels(ByCallersDeath())), "[TERM at 1.58s] CANCELLED 137 at 1.58s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := startScene(t, c.spec, Host{}, c.tree)
				c.play(s)
				if got := s.story(); got != c.want {
					t.Errorf("\n got %s\nwant %s", got, c.want)
				}
				time.Sleep(time.Hour) // Lets an abandoned reader end.
			})
		})
	}
}

func TestOnlyAViewReadsALiveRunAndDisturbsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var accesses []survey.Access
		s := startScene(t, Spec{Timeout: time.Minute}, Host{}, &fakeTree{read: func(ctx context.Context, access survey.Access) *stack.Dump {
			accesses = append(accesses, access)
			return takes(ms)(ctx, access)
		}})
		time.Sleep(5500 * ms)
		s.Beat(second)
		view := s.View(true)
		exits(0)(s)
		s.Wait()
		if len(accesses) != 1 || accesses[0].Signal != nil || view.Doing != "test_drain is blocked at /app.py:7" ||
			view.Report.Envelope.Data.CurrentStep != "test_drain" {
			t.Errorf("%+v gave %+v", accesses, view)
		}
	})
}

// silence is a listener that takes nothing and never has its answer.
type silence struct{}

func (silence) Hear(line string) string    { return line }
func (silence) Flush() string              { return "" }
func (silence) Answered() bool             { return false }
func (silence) Dumps() map[int]*stack.Dump { return nil }

func TestAnInquiryStaysWithinTheGrace(t *testing.T) {
	for name, c := range map[string]struct {
		ignores bool
		// work is the CPU time that the process gains from one look to the next.
		work time.Duration
		play func(scene)
		want string
	}{
		"one that ends":       {false, 0, at(0), "[QUIT at 4s] TIMEOUT 124 at 4s"},
		"one that is idle":    {true, 0, at(0), "[QUIT at 4s TERM at 4.1s KILL at 5s] TIMEOUT 124 at 5s"},
		"one that works on":   {true, minWork, at(0), "[QUIT at 4s TERM at 4.75s KILL at 5s] TIMEOUT 124 at 5s"},
		"a forced stop in it": {true, minWork, at(4050*ms, cancels(ByStop(true))), "[QUIT at 4s TERM at 4.05s KILL at 4.05s] CANCELLED 137 at 4.05s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := startScene(t, Spec{Timeout: 4 * second}, Host{}, &fakeTree{ignores: c.ignores, work: c.work})
				s.request(func() {
					s.stacks.plan = func(tree survey.Tree, _ context.Context, _ []*inspect.Process) *survey.Inquiry {
						return &survey.Inquiry{Inquiry: proc.Inquiry{Signal: sys.Quit, Asked: tree.Processes}, Listener: silence{}}
					}
				})
				c.play(s)
				if got := s.story(); got != c.want {
					t.Errorf("\n got %s\nwant %s", got, c.want)
				}
			})
		})
	}
}
