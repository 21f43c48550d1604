//go:build linux && !standin

package python

import (
	"strings"
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func TestINTShowsTheMainThread(t *testing.T) {
	const prelude = "import queue, threading, time\nup = lambda: print('up', flush=True)\n"
	stacktest.Each(t, "python3", *others, func(t *testing.T, python string) {
		for name, c := range map[string]struct {
			program string
			want    stacktest.Want
		}{
			"a queue":       {"def f():\n  up(); queue.Queue().get() # HERE\nf()", stacktest.Want{Function: "f", Wait: stack.Blocked}},
			"a timed queue": {"def f():\n  up(); queue.Queue().get(timeout=600) # HERE\nf()", stacktest.Want{Function: "f", Wait: stack.Timed}},
			"a join": {
				"t = threading.Thread(target=time.sleep, args=[600], daemon=True)\nt.start(); up()\nt.join() # HERE",
				stacktest.Want{Function: "<module>", Wait: stack.Blocked},
			},
			"a clean-up that is interrupted too": {
				"def f():\n  try: up(); time.sleep(600) # HERE\n  finally: raise KeyboardInterrupt\nf()",
				stacktest.Want{Function: "f", Wait: stack.Timed},
			},
		} {
			t.Run(name, func(t *testing.T) {
				p := stacktest.Start(t, stacktest.Files{"app.py": prelude + c.program + "\n"}, "env", "FORCE_COLOR=1", python, "app.py").Prints("up\n").Settle(false)
				target := p.Exterior()
				if err := MayInterrupt(target, nil); err != nil {
					t.Skipf("needs a Python that takes INT: %v", err)
				}
				listener := Listen(target)
				_ = stacktest.Signal(target.Process(), syscall.SIGINT)
				p.Until("its end", func() bool { now, _ := inspect.Get(p.PID); return now.State == inspect.Zombie })
				if own := stacktest.Hear(listener, p.Output()); own != "up\n" {
					t.Errorf("left %q", own)
				}
				c.want.Judge(t, listener.Dumps()[p.PID])
			})
		}
	})
}

const (
	failure = "Traceback (most recent call last):\n  File \"app.py\", line 1, in f\n    1/0\nZeroDivisionError: no\n"
	chained = `Traceback (most recent call last):
  File "/lib/python3.99/asyncio/runners.py", line 118, in run
  File "app.py", line 2, in main
    await asyncio.sleep(9)
  File "/lib/python3.99/asyncio/tasks.py", line 213, in sleep
asyncio.exceptions.CancelledError

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "app.py", line 3, in <module>
  File "/lib/python3.99/asyncio/runners.py", line 123, in run
KeyboardInterrupt
`
)

func withSource(t testing.TB) stack.Target {
	return stacktest.Start(t, stacktest.Files{"app.py": "async def main():\n  await asyncio.sleep(9) # HERE\nrun(main())\n"}, "sleep", "3600").Exterior()
}

func TestOnlyAnInterruptIsTakenOut(t *testing.T) {
	target := withSource(t)
	listener := Listen(target)
	if own := stacktest.Hear(listener, failure+"Name? "+chained+"bye\n"+failure); own != failure+"Name? bye\n"+failure {
		t.Errorf("left %q", own)
	}
	dump := listener.Dumps()[target.Process().PID]
	stacktest.Want{Function: "main", Wait: stack.Timed}.Judge(t, dump)
	if frames := dump.Threads[0].Frames; !frames[len(frames)-1].TopLevel || !dump.HiddenThreads {
		t.Errorf("got %s", stacktest.Format(dump))
	}
}

func TestAFailureOfTheCleanUpIsKept(t *testing.T) {
	const during = "\nDuring handling of the above exception, another exception occurred:\n\n"
	if own := stacktest.Hear(Listen(withSource(t)), chained+during+failure); own != failure {
		t.Errorf("left %q", own)
	}
}

func FuzzTracebacks(f *testing.F) {
	target := withSource(f)
	f.Add(failure + chained)
	f.Add("Exception ignored in: x\n" + strings.ReplaceAll(chained, "app.py", "\x1b[35mapp.py\x1b[0m"))
	stacktest.FuzzListener(f, "KeyboardInterrupt", func() stack.Listener { return Listen(target) })
}

func FuzzPytestsReport(f *testing.F) {
	target := withSource(f)
	f.Add("!!! KeyboardInterrupt !!!\napp.py:3: \n_ _\napp.py:2: KeyboardInterrupt\n")
	stacktest.FuzzListener(f, "\x00never", func() stack.Listener { return Overhear(target) })
}
