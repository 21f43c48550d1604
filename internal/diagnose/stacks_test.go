//go:build unix

package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	pi "github.com/timebox/timebox/internal/sys/inspect"
)

func standing(wait stack.Wait, frames ...stack.Frame) *stack.Dump {
	return &stack.Dump{Threads: []stack.Thread{{Wait: wait, Frames: frames}}}
}

func own(function, file string) stack.Frame {
	return stack.Frame{Function: function, File: file, Line: 5, Own: true}
}

func TestAdviceNamesWhatMayStillEndABlockedWait(t *testing.T) {
	p := process("program", pi.CallFutex)
	blocked := stack.Thread{Wait: stack.Blocked, Frames: []stack.Frame{own("test", "/a")}}
	locking := stack.Thread{Wait: stack.Blocked, TakesLock: true, Frames: []stack.Frame{{Function: "lock"}, own("test", "/a")}}
	for want, dump := range map[string]*stack.Dump{
		"which more time will not cure":  {Threads: []stack.Thread{blocked, blocked}},
		"more time will not cure.":       {HiddenTimers: true, Threads: []stack.Thread{locking}},
		"the thread that sleeps in work": {HiddenTimers: true, Threads: []stack.Thread{locking, {Wait: stack.Timed, Frames: []stack.Frame{own("work", "/a")}}}},
		"another thread, which sleeps":   {Threads: []stack.Thread{blocked, {Wait: stack.Timed, Frames: []stack.Frame{{Function: "wait"}}}}},
		"a context's deadline":           {HiddenTimers: true, Threads: []stack.Thread{blocked}},
	} {
		advice := watch(still("", p)).DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{p.PID: dump}}).Suggestion(Situation{})
		if !strings.Contains(advice, want) {
			t.Errorf("%q lacks %q", advice, want)
		}
	}
}

func TestTheStackKeepsTheLocationInView(t *testing.T) {
	p := process("python", pi.CallFutex)
	for file, want := range map[string]string{"/app/a.py": "a.py:5", "/application/a.py": "/application/a.py:5", "/app/a\nb.py": "a b.py:5"} {
		var frames []stack.Frame
		for depth := range 40 {
			frames = append(frames, stack.Frame{Function: fmt.Sprint("f", depth)})
		}
		frames[20] = own("mine", file)
		f := watch(still("", p)).DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{p.PID: standing(stack.Blocked, frames...)}, Folders: []string{"/app"}})
		if f.Location != want || len(f.Stack) != 4 || f.Stack[3].Function != "mine" {
			t.Errorf("got %q in %v, want %q", f.Location, f.Stack, want)
		}
	}
}

func TestAStackEndsAtTheTestAndKeepsTheUsersFramesFirst(t *testing.T) {
	// Each letter is a frame, the innermost first. Capitals are the user's.
	for frames, want := range map[string]string{
		"abcdefghij":    "abcdefgh",
		"abcdeAfgBhijk": "cdeAfgB",
		"abcAdefghBij":  "abcAB",
		"abcABCDEFGd":   "cABCDEFG",
		"aABCDEFGHIJb":  "ABCDEFGJ",
	} {
		var thread stack.Thread
		for _, name := range frames {
			thread.Frames = append(thread.Frames, stack.Frame{Function: string(name), Own: name < 'a'})
		}
		got := ""
		for _, frame := range tellingFrames(thread) {
			got += frame.Function
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", frames, got, want)
		}
	}
}

func TestAdviceIsASentenceOrTwo(t *testing.T) {
	for _, k := range kinds() {
		for variant := range Variant(20) {
			for _, s := range []Situation{{Limit: envelope.Timeout, Mute: true}, {Limit: envelope.IdleTimeout, Job: true, MayInspect: true}} {
				for _, swallower := range []string{"", "tail"} {
					f := Finding{Diagnosis: envelope.Diagnosis{Kind: k.name, Program: "node"}, Variant: variant, Swallower: swallower}
					advice := f.Suggestion(s)
					if k.name != envelope.KindPortInUse && strings.Count(advice, ". ") > 1 || !strings.HasSuffix(advice, ".") {
						t.Errorf("%s: %q", k.name, advice)
					}
				}
			}
		}
	}
}

func TestAShellsLineIsNotGivenForItsBackgroundJob(t *testing.T) {
	shell := standing(stack.ForChild, own("main", "/ci.sh"))
	shell.Shell = true
	for want, others := range map[string][]pi.Process{"/ci.sh:5": nil, "": {sleeper}} {
		h := watch(func(i int) Sample { return sample("", append(others, spinning(i))...) })
		if f := h.DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{2: shell}}); f.Program != "cc1" || f.Location != want {
			t.Errorf("got %s, want the place %q", f.Clause("was"), want)
		}
	}
}

func TestMoreTimeIsAdvisedOnlyForWorkThatMayEnd(t *testing.T) {
	here, there := standing(stack.Running, own("parse", "/a.c")), standing(stack.Running, own("emit", "/a.c"))
	for _, c := range []struct {
		want   string
		growth int64
		silent time.Duration
		later  *stack.Dump
	}{
		{"raise the limit", 0, time.Minute, there},
		{"raise the limit", 0, step, here},
		{"raise the limit", 1 << 20, step, here},
		{"suggests an endless loop", 0, time.Minute, here},
		{"grows by about 100 MiB a second", 25 << 20, step, there},
	} {
		f := watch(func(i int) Sample {
			s := sample("", with(spinning(i), func(p *pi.Process) { p.Resident = 1000 + int64(i)*c.growth }))
			s.Silent = c.silent
			return s
		}).DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{spinning(0).PID: here}, Later: []*stack.Dump{c.later}})
		if advice := f.Suggestion(Situation{}); !strings.Contains(advice, c.want) || f.MemoryBytes != 1000+8*c.growth {
			t.Errorf("%+v: %d bytes, and %s", c, f.MemoryBytes, advice)
		}
	}
}

func TestACrashUnderAWatcher(t *testing.T) {
	watcher := process("nodemon", pi.CallPoll, watches)
	for output, crashed := range map[string]bool{
		"[nodemon] app crashed - waiting for file changes before starting...\n": true,
		"Traceback (most recent call last):\nKeyError: 'PORT'\n":                true,
		"[nodemon] app crashed\n[nodemon] restarting\nstarting\nup\n":           false,
		"[nodemon] clean exit - waiting for changes before restart\n":           false,
	} {
		advice := watch(still(output, watcher)).Diagnose().Suggestion(Situation{})
		if strings.Contains(advice, "crashed") != crashed || strings.Contains(advice, "--background") == crashed {
			t.Errorf("%q: %s", output, advice)
		}
	}
}

func TestWhatAReaderSaysOfAThreadDecidesTheFinding(t *testing.T) {
	app, polling := process("app", pi.CallFutex), ticking("app", "app")
	frames := []stack.Frame{{Function: "wait"}, own("work", "/a")}
	for _, c := range []struct {
		want         string
		process      pi.Process
		thread       stack.Thread
		mainReturned bool
	}{
		{"threads", polling, stack.Thread{}, false},
		{"sleeping", polling, stack.Thread{InExecutor: true}, false},
		{"threads", app, stack.Thread{InExecutor: true}, false},
		{"sleeping", polling, stack.Thread{Wait: stack.Blocked, RunsChild: true}, false},
		{"finished", app, stack.Thread{Wait: stack.Blocked}, true},
		{"threads", app, stack.Thread{Wait: stack.Blocked, TakesLock: true}, true},
	} {
		c.thread.ID, c.thread.Frames = app.PID, frames
		dump := &stack.Dump{Threads: []stack.Thread{c.thread}, MainReturned: c.mainReturned}
		f := watch(still("", c.process)).DiagnoseWith(Stacks{ByPID: map[int]*stack.Dump{app.PID: dump}})
		if string(f.Kind) != c.want {
			t.Errorf("%+v: got %s, want %s", dump, f.Kind, c.want)
		}
	}
}

func TestAPoolsControllerGivesWayToItsWorker(t *testing.T) {
	controller := process("app", pi.CallFutex)
	worker := with(process("worker", pi.CallSleep), func(p *pi.Process) { p.Parent = controller.PID })
	for usesPool, want := range map[bool]string{true: "/worker:5", false: "/app:5"} {
		waiting := standing(stack.Blocked, own("main", "/app"))
		waiting.Threads[0].UsesPool = usesPool
		dumps := map[int]*stack.Dump{controller.PID: waiting, worker.PID: standing(stack.Timed, own("work", "/worker"))}
		if f := watch(still("", controller, worker)).DiagnoseWith(Stacks{ByPID: dumps}); f.Location != want {
			t.Errorf("got %s, want %s", f.Location, want)
		}
	}
}
