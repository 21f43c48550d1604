//go:build linux && !standin

package python

import (
	"cmp"
	"context"
	"flag"
	"os/exec"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
)

var others = flag.String("pythons", "", "more interpreters to test, separated by commas")

type stuck = stacktest.Want

// readPlainly hides that only 3.11 and later have qualified names.
func readPlainly(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	dump, err := Read(ctx, target)
	if err != nil {
		return nil, err
	}
	for _, thread := range dump.Threads {
		for i := range thread.Frames {
			thread.Frames[i].Function = unqualified(thread.Frames[i].Function)
		}
	}
	return dump, nil
}

var hangs = []struct {
	name, file, run, source string
	// needs is code that fails where the case cannot run.
	needs string
	want  stuck
}{
	{name: "sleep", want: stuck{Function: "<module>"}, source: "import time\ntime.sleep(60) # HERE"},
	{name: "far into a long function", want: stuck{Function: "f"}, source: "import time\ndef f():\n" +
		strings.Repeat("  x = [len(''), 1]\n", 200) + strings.Repeat("\n", 300) + "  time.sleep( # HERE\n    60\n  )\nf()"},
	{name: "busy", want: stuck{Function: "spin"}, source: `
def spin():
    print('up', flush=True)
    for n in iter(int, 1): abs(n) # HERE
spin()`},
	{name: "wide names", file: "prüf 😀.py", want: stuck{Function: "等待"}, source: "import time\ndef 等待(): time.sleep(60) # HERE\n等待()"},
	{name: "deep recursion", want: stuck{Function: "down"}, source: `
import time
def down(n): return down(n - 1) if n else time.sleep(60) # HERE
down(900)`},
	{name: "specialised constructor", want: stuck{Function: "__init__"}, source: `
import time
class A:
    def __init__(self, n):
        if n == 500: time.sleep(60) # HERE
def make():
    for n in range(501): A(n)
make()`},
	{name: "after chdir", want: stuck{Function: "<module>"}, source: "import os, time\nos.chdir('/')\ntime.sleep(60) # HERE"},
	{name: "event", want: stuck{Function: "<module>", Wait: stack.Blocked}, source: "import threading\nthreading.Event().wait() # HERE"},
	{name: "queue with a timeout", want: stuck{Function: "<module>", Wait: stack.Timed}, source: "import queue\nqueue.Queue().get(timeout=60) # HERE"},
	{name: "child", want: stuck{Function: "<module>", Wait: stack.ForChild}, source: "import subprocess\nsubprocess.run(['sleep', '60']) # HERE"},
	{name: "accept", want: stuck{Function: "<module>", Wait: stack.ForClient}, source: "import socket\nsocket.create_server(('127.0.0.1', 0)).accept() # HERE"},
	{name: "the joined thread, not a bystander", want: stuck{Function: "work", Wait: stack.Blocked}, source: `
import threading
def idle(): threading.Event().wait()
def work(): threading.Event().wait() # HERE
threads = [threading.Thread(target=f) for f in (idle, work, idle)]
for t in threads: t.start()
threads[1].join()`},
	{name: "a future's worker", want: stuck{Function: "work", Wait: stack.Blocked}, source: `
import concurrent.futures, queue
def work(): queue.Queue().get() # HERE
concurrent.futures.ThreadPoolExecutor().submit(work).result()`},
	{name: "main has returned", want: stuck{Function: "work", Wait: stack.Blocked, MainReturned: true}, source: `
import threading, queue, time
def tick():
    while True: time.sleep(1)
def work(): queue.Queue().get() # HERE
threading.Thread(target=tick, daemon=True).start()
threading.Thread(target=work).start()`},
	{name: "forked worker", want: stuck{Function: "work", Wait: stack.Blocked}, source: `
import multiprocessing, threading
def idle(): threading.Event().wait() # ALSO
def work(): threading.Event().wait() # HERE
threading.Thread(target=idle).start()
multiprocessing.get_context('fork').Process(target=work).start()`},
	{name: "asyncio through an awaited task", want: stuck{Function: "inner", Wait: stack.Blocked}, source: `
import asyncio
async def inner():
    async with asyncio.Lock():
        await asyncio.Queue().get() # HERE
    print('never')
async def middle(): await inner()
async def main(): await asyncio.ensure_future(middle())
asyncio.run(main())`},
	{name: "asyncio sleep", want: stuck{Function: "main", Wait: stack.Timed}, source: `
import asyncio
async def main():
    await asyncio.sleep(60) # HERE
asyncio.run(main())`},
	{name: "asyncio wait_for", want: stuck{Function: "inner"}, source: `
import asyncio
async def inner(): await asyncio.Event().wait() # HERE
async def main(): await asyncio.wait_for(inner(), 60)
asyncio.run(main())`},
	{name: "asyncio gather", want: stuck{Function: "main"}, source: `
import asyncio
async def quick(): pass
async def inner(): await asyncio.Event().wait()
async def main(): await asyncio.gather(quick(), inner()) # HERE
asyncio.run(main())`},
	{name: "unittest, inherited", file: "test_a.py", run: "-m unittest", want: stuck{Function: "test_x", Test: "test_a.Real.test_x", Wait: stack.Blocked}, source: `
import unittest, threading
class Mixin:
    def test_x(self):
        closure = lambda: self
        threading.Event().wait() # HERE
class Real(Mixin, unittest.TestCase): pass`},
	{name: "unittest, async", needs: "import sys; assert sys.version_info >= (3, 11)", file: "test_a.py", run: "-m unittest", want: stuck{Function: "test_x", Test: "test_a.A.test_x", Wait: stack.Timed}, source: `
import unittest, asyncio
class A(unittest.IsolatedAsyncioTestCase):
    async def test_x(self):
        await asyncio.sleep(60) # HERE`},
	{name: "pytest, through a thread", file: "tests/test_a.py", run: "-m pytest", needs: "import pytest", want: stuck{Function: "work", Test: "tests/test_a.py::TestA::test_x", Wait: stack.Blocked}, source: `
import threading
def work(): threading.Event().wait() # HERE
class TestA:
    def test_x(self):
        t = threading.Thread(target=work); t.start(); t.join()`},
	{name: "pytest, a fixture is no test", file: "test_a.py", run: "-m pytest", needs: "import pytest", want: stuck{Function: "test_client"}, source: `
import pytest, time
@pytest.fixture
def test_client(): time.sleep(60) # HERE
def test_x(test_client): pass`},
}

func TestHangs(t *testing.T) {
	stacktest.Each(t, "python3", *others, func(t *testing.T, python string) {
		for _, hang := range hangs {
			t.Run(hang.name, func(t *testing.T) {
				if hang.needs != "" && exec.Command(python, "-c", hang.needs).Run() != nil {
					t.Skipf("needs %q to succeed", hang.needs)
				}
				file := cmp.Or(hang.file, "app.py")
				command := append(append([]string{python}, strings.Fields(hang.run)...), file)
				program := stacktest.Start(t, stacktest.Files{file: hang.source}, command...)
				if hang.name == "busy" {
					program.Prints("up\n")
				}
				dump := program.Settle(hang.name == "busy").Expect(readPlainly, hang.want)
				if first := dump.Threads[0]; first.RunsChild != (hang.name == "child") {
					t.Errorf("RunsChild is wrong: %+v", first)
				}
				for _, frame := range dump.Threads[0].Frames {
					if frame.TopLevel != (frame.Function == "<module>") || frame.Own != (frame.File == program.Dir+"/"+file) {
						t.Errorf("wrongly described: %+v", frame)
					}
				}
			})
		}
	})
}
