//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"
)

// pythonPrelude takes one line. Its report comes once the program's start no longer counts as work.
const pythonPrelude = `import asyncio, concurrent.futures, os, signal, subprocess, sys, threading, time; ` +
	`print("own output", file=sys.stderr); threading.Timer(1, os.write, (3, b"\n")).start()` + "\n"

func needHiddenMemory(t *testing.T) {
	if !standin() {
		t.Skip("needs the back end for macOS")
	}
	needQuickLooks(t)
}

func needQuickLooks(t *testing.T) {
	if os.Getenv("TIMEBOX_STANDIN") != "" {
		t.Skip("needs a look within the time that a cancel leaves, which a sandbox's search may outlast")
	}
}

func newPythonBox(t *testing.T, program string) *box {
	needHiddenMemory(t)
	need(t, "python3")
	b := newBox(t)
	b.script("app.py", pythonPrelude+program)
	return b
}

func TestPythonIsAsked(t *testing.T) {
	for name, c := range map[string]struct{ program, kind, location string }{
		"an event":                  {"def f():\n  threading.Event().wait()\nf()", "threads", "app.py:3"},
		"an event with a timeout":   {"threading.Event().wait(600)", "sleeping", "app.py:2"},
		"a lock":                    {"a = threading.Lock()\nwith a:\n  with a:\n    pass", "threads", "app.py:4"},
		"a sleep in a handler":      {"try: 1/0\nexcept Exception:\n  time.sleep(600)", "sleeping", "app.py:4"},
		"a child":                   {"subprocess.run(['sleep', '600'])", "sleeping", "app.py:2"},
		"a thread that blocks exit": {"threading.Thread(target=time.sleep, args=[600]).start()\ntime.sleep(600)", "sleeping", "app.py:3"},
		"a pool that blocks INT":    {"with concurrent.futures.ThreadPoolExecutor() as p:\n  p.submit(time.sleep, 600).result()", "threads", "app.py:3"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newPythonBox(t, c.program+"\n")
			b.timebox("-k", "600", "-c", "python3 app.py; touch next-step").cancelOnceReported().
				is("error.diagnosis.kind", c.kind).is("error.diagnosis.location", c.location).is("data.stderr", "own output\n")
			b.ranNoNextStep()
		})
	}
}

func TestAnAskedPythonNamesItsTest(t *testing.T) {
	b := newPythonBox(t, "import unittest\nclass Queue(unittest.TestCase):\n  def test_drains(self):\n    time.sleep(600)\nunittest.main()\n")
	b.timebox("python3", "app.py").cancelOnceReported().is("data.current_step", "app.Queue.test_drains").is("error.diagnosis.location", "app.py:5")
}

func TestNoCallerOrReaderOfAnAskedPythonGoesOn(t *testing.T) {
	for name, text := range map[string]string{
		"make":   "make -s -i",
		"a trap": "trap 'exit 1' TERM; python3 app.py; touch next-step",
		"a pipe": "python3 app.py | { cat; touch next-step; }",
		"a tail": "python3 app.py 2>&1 | tail -n 20 >&2; touch next-step",
	} {
		t.Run(name, func(t *testing.T) {
			if name == "make" {
				need(t, name)
			}
			b := newPythonBox(t, "time.sleep(600)\n")
			b.script("Makefile", "all:\n\tpython3 app.py\n\ttouch next-step\n")
			r := b.timebox("-k", "600", "-c", text).cancelOnceReported().is("error.diagnosis.location", "app.py:2").says("data.stderr", "own output\n")
			equal(t, strings.Contains(r.Get("data.stderr").Str, "Traceback"), false)
			equal(t, strings.Contains(r.Get("error.suggestion").Str, "swallowed"), false)
			b.ranNoNextStep()
		})
	}
}

func TestPythonKeepsItsTERMHandlerAndItsChildrens(t *testing.T) {
	for name, program := range map[string]string{
		"its own":   "signal.signal(15, lambda *_: (print('tidied'), os._exit(0)))\ntime.sleep(600)\n",
		"a child's": `subprocess.run(['sh', '-c', 'trap "sleep 0.5; echo tidied; exit" TERM; sleep 600 & wait'])` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			newPythonBox(t, program).timebox("-k", "600", "python3", "app.py").cancelOnceReported().is("data.stdout", "tidied\n").is("error.diagnosis.location", "")
		})
	}
}

func TestACleanUpThatINTHasStartedMayFinish(t *testing.T) {
	const save = "def save():\n  while time.process_time() < 0.6: pass\n  print('saved')\n"
	for name, program := range map[string]string{
		"finally": "try: time.sleep(600)\nfinally: save()\n",
		"atexit":  "import atexit; atexit.register(save); time.sleep(600)\n",
	} {
		t.Run(name, func(t *testing.T) {
			newPythonBox(t, save+program).timebox("-k", "600", "python3", "app.py").cancelOnceReported().
				is("data.stdout", "saved\n").is("error.diagnosis.location", "app.py:5")
		})
	}
}

func TestAPythonThatSwallowsINTRunsNoNextStep(t *testing.T) {
	b := newPythonBox(t, "try: time.sleep(600)\nexcept: pass\nsubprocess.run(['sh', '-c', 'sleep 5; touch next-step'])\n")
	b.timebox("-k", "600", "python3", "app.py").cancelOnceReported().is("data.signal", "SIGTERM")
	b.ranNoNextStep()
}

func TestAPythonThatSwallowsINTGetsTERM(t *testing.T) {
	b := newPythonBox(t, "signal.signal(2, lambda *_: None)\ntime.sleep(600)\n")
	c := b.timebox("-v", "-k", "600", "python3", "app.py")
	c.cancelOnceReported().is("data.signal", "SIGTERM").says("error.diagnosis.reason", "printed no stack")
	var signals []string
	for line := range strings.Lines(c.stderr.String()) {
		signals = append(signals, strings.Fields(line)[3])
	}
	equal(t, strings.Join(signals, " "), "INT INT TERM")
}

func TestPythonIsNotAskedAgainstTheCallersWish(t *testing.T) {
	for _, flags := range []string{"-s TERM", "--stacks off", "--preserve-status"} {
		t.Run(flags, func(t *testing.T) {
			newPythonBox(t, "time.sleep(600)\n").timebox(append(strings.Fields(flags), "python3", "app.py")...).cancelOnceReported().
				is("data.signal", "SIGTERM").is("data.stderr", "own output\n")
		})
	}
}

func TestALiveJobIsNotAsked(t *testing.T) {
	b := newPythonBox(t, "")
	b.script("app.py", "import time\nprint('up')\ntime.sleep(600)\n")
	b.run("--background", "--id", "a", "--ready-pattern", "up", "python3", "app.py").ok()
	b.run("proc", "status", "a").is("data.diagnosis.location", "")
	b.run("proc", "status", "a").is("data.state", "running")
}

func TestPytestsOwnReportIsRead(t *testing.T) {
	const tests = "class TestQueue:\n  def test_drains(self):\n    threading.Timer(0.4, os.write, (3, b'\\n')).start()\n    WAIT\n"
	for name, c := range map[string]struct{ wait, flag, location string }{
		"in the test":       {"time.sleep(600)", "-q", "test_a.py:5"},
		"in a library":      {"threading.Event().wait()", "-q", ""},
		"with --full-trace": {"threading.Event().wait()", "--full-trace", "test_a.py:5"},
	} {
		t.Run(name, func(t *testing.T) {
			needHiddenMemory(t)
			need(t, "pytest")
			b := newHookBox(t)
			b.script("test_a.py", "import os, threading, time\n"+strings.Replace(tests, "WAIT", c.wait, 1))
			r := b.timebox("-k", "600", "pytest", c.flag).cancelOnceReported().is("error.diagnosis.location", c.location).says("data.stdout", "KeyboardInterrupt")
			if c.location == "" {
				r.says("error.diagnosis.reason", "--full-trace")
			} else {
				r.is("data.current_step", "test_a.py::TestQueue::test_drains")
			}
		})
	}
}

func TestAJVMIsAskedWithoutItsMemory(t *testing.T) {
	needHiddenMemory(t)
	need(t, "java", "javac") // Only a JDK runs a source file.
	b := newBox(t)
	b.script("App.java", `class App { public static void main(String[] a) throws Exception {
  Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("tidied")));
  java.util.concurrent.Executors.newScheduledThreadPool(1).schedule((Runnable) System.err::println, 1, java.util.concurrent.TimeUnit.SECONDS);
  new java.util.concurrent.CountDownLatch(1).await();
}}`)
	b.timebox("-c", "exec java App.java 2>&3").cancelOnceReported().
		is("error.diagnosis.location", "App.java:4").is("data.stdout", "tidied\n")
}
