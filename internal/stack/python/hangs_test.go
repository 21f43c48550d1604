//go:build linux && !standin

package python

import (
	"cmp"
	"context"
	"flag"
	"fmt"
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
	{name: "asyncio gather", want: stuck{Function: "inner", Wait: stack.Blocked, Check: hasThreads(303)}, source: `
import asyncio
async def quick(): pass
async def idle(): await asyncio.Queue().get()
async def bystander(): await asyncio.Event().wait()
async def inner(): await asyncio.Event().wait() # HERE
async def main():
    other = asyncio.ensure_future(bystander())
    await asyncio.gather(quick(), *[idle() for _ in range(300)], asyncio.gather(inner()))
asyncio.run(main())`},
	{name: "asyncio, more tasks than are read", want: stuck{Function: "main", Wait: stack.Blocked}, source: `
import asyncio
async def main():
    never = asyncio.Event()
    others = [asyncio.ensure_future(never.wait()) for _ in range(10000)]
    await never.wait() # HERE
asyncio.run(main())`},
	{name: "asyncio wait, into a generator", want: stuck{Function: "rows", Wait: stack.Blocked}, source: `
import asyncio
async def rows(): yield await asyncio.Semaphore(0).acquire() # HERE
async def inner():
    async for row in rows(): pass
async def main(): await asyncio.wait([asyncio.ensure_future(inner())])
asyncio.run(main())`},
	{name: "asyncio gather of a ticker", want: stuck{Function: "main"}, source: `
import asyncio
async def idle(): await asyncio.Queue().get()
async def tick(): await asyncio.sleep(60)
async def main(): await asyncio.gather(idle(), tick()) # HERE
asyncio.run(main())`},
	{name: "asyncio task group", needs: "from asyncio import TaskGroup", want: stuck{Function: "inner"}, source: `
import asyncio
async def tick(): await asyncio.sleep(60)
async def inner(): await asyncio.Event().wait() # HERE
async def main():
    async with asyncio.TaskGroup() as group:
        group.create_task(tick()); group.create_task(inner())
asyncio.run(main())`},
	{name: "anyio under pytest", file: "test_a.py", run: "-m pytest", needs: "import anyio, pytest", want: stuck{Function: "inner", Test: "test_a.py::test_x", Wait: stack.Blocked}, source: `
import anyio, pytest
@pytest.fixture
def anyio_backend(): return 'asyncio'
async def inner(): await anyio.Event().wait() # HERE
@pytest.mark.anyio
async def test_x():
    async with anyio.create_task_group() as group: group.start_soon(inner)`},
	{name: "asyncio, a task holds the loop", want: stuck{Function: "inner", Wait: stack.Blocked, Check: hasThreads(2)}, source: `
import asyncio, threading
async def inner(): threading.Event().wait() # HERE
async def main(): await asyncio.gather(inner())
asyncio.run(main())`},
	{name: "asyncio, a task sleeps in the loop", want: stuck{Function: "inner"}, source: `
import asyncio, time
async def inner(): time.sleep(60) # HERE
async def main(): await asyncio.gather(inner())
asyncio.run(main())`},
	{name: "asyncio, a loop started for a gather", want: stuck{Function: "inner", Wait: stack.Blocked}, source: `
import asyncio
async def inner(): await asyncio.Event().wait() # HERE
loop = asyncio.new_event_loop()
loop.run_until_complete(asyncio.gather(loop.create_task(inner())))`},
	{name: "asyncio, tasks that await each other", want: stuck{Function: "b"}, source: `
import asyncio
tasks = []
async def a(): await tasks[1]
async def b(): await tasks[0] # HERE
async def main():
    tasks.extend(asyncio.ensure_future(f()) for f in (a, b))
    await tasks[0]
asyncio.run(main())`},
	{name: "a joined reader with a timeout", want: stuck{Function: "read"}, source: `
import socket, threading
near, far = socket.socketpair()
near.settimeout(60)
def read(): near.recv(1) # HERE
t = threading.Thread(target=read)
t.start()
t.join()`},
	{name: "a queue's stuck consumer", want: stuck{Function: "work"}, source: `
import queue, threading
jobs, lock = queue.Queue(), threading.Lock()
def work():
    jobs.get(); lock.acquire()
    lock.acquire() # HERE
jobs.put(1)
for _ in range(3): threading.Thread(target=work).start()
jobs.join()`},
	{name: "a queue's idle consumer", want: stuck{Function: "<module>", Wait: stack.Blocked}, source: `
import queue, threading
jobs = queue.Queue()
def work():
    while True: jobs.get()
jobs.put(1)
threading.Thread(target=work).start()
jobs.join() # HERE`},
	{name: "a joined ticker", want: stuck{Function: "<module>", Wait: stack.Timed}, source: `
import threading, time
t = threading.Thread(target=lambda: time.sleep(60))
t.start()
t.join() # HERE`},
	{name: "a pool's stuck worker, not its ticker", want: stuck{Function: "work", Wait: stack.Blocked}, source: `
import multiprocessing.pool, threading, time
def work(n):
    if n == 0: time.sleep(60)
    threading.Event().wait() # HERE
multiprocessing.pool.ThreadPool(3).map(work, range(2))`},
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
	{name: "pytest, set-up", file: "test_a.py", run: "-m pytest", needs: "import pytest", want: stuck{Function: "test_client", Test: "test_a.py::test_x"}, source: `
import pytest, time
@pytest.fixture
def test_client(): time.sleep(60) # HERE
def test_x(test_client): pass`},
	{name: "pytest, teardown", file: "test_a.py", run: "-m pytest", needs: "import pytest", want: stuck{Function: "client", Test: "test_a.py::TestA::test_x"}, source: `
import pytest, time
@pytest.fixture(params=['secret::[1]'])
def client():
    yield
    time.sleep(60) # HERE
class TestA:
    def test_x(self, client): pass`},
}

func hasThreads(count int) func(*stack.Dump) string {
	return func(dump *stack.Dump) string {
		if len(dump.Threads) != count {
			return fmt.Sprintf("%d threads, want %d", len(dump.Threads), count)
		}
		return ""
	}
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
