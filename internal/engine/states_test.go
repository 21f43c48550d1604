package engine

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/proc"
)

const second = time.Second

// after acts on the run at intervals of a second.
func after(actions ...func(scene)) func(scene) {
	return func(s scene) {
		for _, act := range actions {
			time.Sleep(second)
			act(s)
		}
	}
}

func exits(code int) func(scene)     { return func(s scene) { s.tree.end(sys.Exit{Code: code}) } }
func cancels(c Cancel) func(scene)   { return func(s scene) { s.Cancel(c) } }
func prints(line string) func(scene) { return func(s scene) { s.stdout <- line } }

func TestEveryWayThroughTheStates(t *testing.T) {
	interrupt := cancels(BySignal(sys.Interrupt))
	for name, c := range map[string]struct {
		spec Spec
		tree *fakeTree
		play func(scene)
		want string
	}{
		"an exit":    {Spec{Timeout: 9 * second}, &fakeTree{}, after(exits(3)), "[] COMMAND_FAILED 3 at 1s"},
		"a leftover": {Spec{}, &fakeTree{child: true}, after(exits(0)), "[] ok+LEFTOVER_PROCESSES 0 at 1.25s"},
		"one that has closed the output": {
			Spec{}, &fakeTree{child: true}, after(func(s scene) { close(s.stdout) }, exits(0)), "[] ok+LEFTOVER_PROCESSES 0 at 2.03s",
		},
		"one that would outlast the grace": {
			Spec{Timeout: 1100 * time.Millisecond, KillAfter: 10 * time.Millisecond},
			&fakeTree{child: true}, after(exits(0)),
			"[] ok+LEFTOVER_PROCESSES 0 at 1.11s",
		},
		"an unseen one":     {Spec{}, &fakeTree{child: true, blind: true}, after(exits(0)), "[] ok+LEFTOVER_PROCESSES 0 at 1.25s"},
		"one that is ended": {Spec{KillLeftovers: true}, &fakeTree{child: true}, after(exits(0)), "[TERM at 1.25s] ok 0 at 1.25s"},

		"a limit":              {Spec{Timeout: 8 * second}, &fakeTree{}, after(), "[TERM at 8s] TIMEOUT 124 at 8s"},
		"its grace":            {Spec{Timeout: 8 * second}, &fakeTree{ignores: true}, after(), "[TERM at 8s KILL at 10s] TIMEOUT 124 at 10s"},
		"KILL without a list":  {Spec{Timeout: 8 * second}, &fakeTree{ignores: true, blind: true}, after(), "[TERM at 8s KILL at 10s] TIMEOUT 124 at 10s"},
		"KILL as first signal": {Spec{Timeout: second, Signal: sys.Kill, KillAfter: Never}, &fakeTree{}, after(), "[KILL at 1s] TIMEOUT 124 at 1s"},
		"a tool": {
			Spec{Timeout: 8 * second}, &fakeTree{isTool: true, ignores: true}, after(), "[INT at 8s TERM at 9.5s KILL at 10s] TIMEOUT 124 at 10s",
		},
		"a tool and a signal that was asked for": {
			Spec{Timeout: second, Signal: sys.Terminate}, &fakeTree{isTool: true}, after(), "[TERM at 1s] TIMEOUT 124 at 1s",
		},
		"a tool whose grace is cut short": {
			Spec{Timeout: second / 2, KillAfter: time.Minute}, &fakeTree{isTool: true}, after(interrupt, interrupt), "[INT at 500ms TERM at 2s] CANCELLED 130 at 2s",
		},
		"a survivor": {
			Spec{Timeout: second}, &fakeTree{ignores: true, killFails: proc.ErrStuck}, after(), "[TERM at 1s KILL at 1.5s] TIMEOUT+SURVIVORS 124 at 1.5s",
		},
		"a tree that dies too slowly": {
			Spec{Timeout: second}, &fakeTree{ignores: true, killFails: proc.ErrOutOfTime}, after(), "[TERM at 1s KILL at 1.5s] TIMEOUT+SURVIVORS 124 at 1.68s",
		},
		"no KILL": {
			Spec{Timeout: 710 * time.Millisecond, KillAfter: Never},
			&fakeTree{ignores: true, child: true}, after(prints("a"), exits(0)),
			"[TERM at 710ms] TIMEOUT+SURVIVORS 124 at 2.01s",
		},
		"output moves the idle limit": {
			Spec{IdleTimeout: 1500 * time.Millisecond}, &fakeTree{}, after(prints("a"), prints("b")), "[TERM at 3.5s] IDLE_TIMEOUT 124 at 3.5s",
		},
		"not ready": {Spec{ReadyTimeout: 2 * second}, &fakeTree{}, after(), "[TERM at 2s] NOT_READY 124 at 2s"},
		"ready": {
			Spec{ReadyTimeout: 1500 * time.Millisecond}, &fakeTree{}, after(func(s scene) { s.Ready() }, exits(0)), "[] ok 0 at 2s",
		},

		"a signal is passed on": {Spec{}, &fakeTree{}, after(cancels(BySignal(sys.Hangup))), "[" + sys.Hangup.Name() + " at 1s] CANCELLED 129 at 1s"},
		"so is KILL":            {Spec{}, &fakeTree{}, after(cancels(BySignal(sys.Kill))), "[KILL at 1s] CANCELLED 137 at 1s"},
		"the caller's death is not": {
			Spec{}, &fakeTree{ignores: true}, after(cancels(ByCallersDeath())), "[TERM at 1s KILL at 3s] CANCELLED 137 at 3s",
		},
		"a second interrupt": {
			Spec{KillAfter: Never}, &fakeTree{ignores: true}, after(interrupt, interrupt), "[INT at 1s KILL at 2s] CANCELLED 130 at 2s",
		},
		"a forced stop cuts a grace short": {
			Spec{Timeout: second / 2}, &fakeTree{ignores: true}, func(s scene) {
				time.Sleep(600 * time.Millisecond)
				s.Cancel(ByStop(true))
			}, "[TERM at 500ms KILL at 600ms] CANCELLED 137 at 600ms",
		},
		"a stop outranks the wish for no KILL": {
			Spec{KillAfter: Never}, &fakeTree{ignores: true}, after(cancels(ByStop(false))), "[TERM at 1s KILL at 6s] CANCELLED 143 at 6s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := startScene(t, c.spec, Host{}, c.tree)
				c.play(s)
				if got := s.story(); got != c.want {
					t.Errorf("\n got %s\nwant %s", got, c.want)
				}
			})
		})
	}
}

func TestAFilterThatOutlivesItsScriptDeliversTheLastLines(t *testing.T) {
	for _, spec := range []Spec{{}, {KillLeftovers: true}} {
		synctest.Test(t, func(t *testing.T) {
			s := startScene(t, spec, Host{}, &fakeTree{child: true})
			s.tree.end(sys.Exit{Code: 1})
			time.Sleep(200 * time.Millisecond)
			s.stdout <- "the cause\n"
			s.tree.update(func() { s.tree.child = false })
			if got := s.story(); got != "[] COMMAND_FAILED 1 at 200ms" {
				t.Errorf("got %s", got)
			}
			if got := string(s.Wait().Report.Stdout.Ending()); got != "the cause\n" {
				t.Errorf("stdout is %q", got)
			}
		})
	}
}

func TestABlockedCopyKeepsTheClock(t *testing.T) {
	for name, c := range map[string]struct {
		copyAll bool
		play    func(scene)
		want    string
	}{
		"at a limit":                    {true, after(prints("a")), "[TERM at 4s] TIMEOUT+OUTPUT_LOST 124 at 4.5s"},
		"after an exit":                 {false, after(prints("a"), exits(0)), "[] ok+OUTPUT_LOST 0 at 4.5s"},
		"unless all is asked to go out": {true, after(prints("a"), exits(0), func(s scene) { time.Sleep(time.Hour); s.Cancel(BySignal(sys.Terminate)) }), "[] CANCELLED+OUTPUT_LOST 143 at 1h0m3s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reader, writer := io.Pipe()
				defer reader.Close()
				s := startScene(t, Spec{Timeout: 4 * second}, Host{Copy: [2]io.Writer{writer}, CopyAll: c.copyAll}, &fakeTree{})
				c.play(s)
				if got := s.story(); got != c.want {
					t.Errorf("\n got %s\nwant %s", got, c.want)
				}
			})
		})
	}
}

func TestTransitionRefusesEveryOtherStep(t *testing.T) {
	allowed := map[[2]state]bool{
		{running, settling}: true, {running, readingStacks}: true, {readingStacks, terminating}: true, {running, terminating}: true,
		{settling, terminating}: true,
		{settling, draining}:    true, {terminating, draining}: true, {draining, done}: true,
	}
	for from := running; from <= done; from++ {
		for to := running; to <= done; to++ {
			r := &Run{state: from, watcher: &watcher{stop: make(chan struct{})}}
			moved := r.transition(to)
			if moved != allowed[[2]state{from, to}] || !moved && r.state != from || moved && r.state != to {
				t.Errorf("from %d to %d: moved %v, now in %d", from, to, moved, r.state)
			}
		}
	}
}
