//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// hookRunner is like pre-commit: it dies of TERM, and on INT has a new child put the user's work back.
const hookRunner = `import os, subprocess, time
task = subprocess.Popen(["sleep", "600"])
try:
    os.write(3, b"hidden\n")
    time.sleep(600)
except KeyboardInterrupt:
    subprocess.run(["sh", "-c", "sleep 0.2; echo restored >work"], start_new_session=True)
    print("the task ended with", task.wait())
`

// forwarder passes TERM on, as git, npm and make do.
const forwarder = `import signal, subprocess, sys
child = subprocess.Popen(sys.argv[1:], close_fds=False)
signal.signal(signal.SIGTERM, lambda *_: (child.terminate(), sys.exit(15)))
child.wait()
open("next-step", "w")
`

func newHookBox(t *testing.T) *box {
	t.Helper()
	need(t, "python3")
	if os.Getenv("TIMEBOX_STANDIN") != "" {
		t.Skip("needs the command lines that a sandbox hides")
	}
	b := newBox(t)
	must(t, os.WriteFile(b.path("pre_commit.py"), []byte(hookRunner), 0o600))
	must(t, os.WriteFile(b.path("forward.py"), []byte(forwarder), 0o600))
	return b
}

func (c *call) cancelOnceReported() result {
	c.t.Helper()
	c.start().report()
	must(c.t, c.Process.Signal(syscall.SIGTERM))
	r := c.finish().fails("CANCELLED")
	c.treeGone()
	return r
}

func TestAToolCleansUpOnINTWhoeverCallsIt(t *testing.T) {
	for name, text := range map[string]string{
		"alone":                      "exec python3 -mpre_commit",
		"below a script":             "python3 -m pre_commit; touch next-step",
		"below a forwarder":          "python3 forward.py python3 -mpre_commit",
		"in a pipeline":              "python3 -mpre_commit | cat | tail -1",
		"below a timebox of its own": "timebox --format text -k 20 python3 -mpre_commit",
	} {
		t.Run(name, func(t *testing.T) {
			b := newHookBox(t)
			r := b.timebox("-k", "25", "-c", text).cancelOnceReported()
			r.is("data.stdout", "the task ended with -15\n")
			equal(t, b.read("work"), "restored\n")
			_, err := os.Stat(b.path("next-step"))
			equal(t, os.IsNotExist(err), true)
		})
	}
}

func TestASignalThatWasAskedForIsObeyedExactly(t *testing.T) {
	b := newHookBox(t)
	b.timebox("-s", "TERM", "python3", "-mpre_commit").cancelOnceReported().is("data.signal", "SIGTERM").is("data.stdout", "")
}

func TestAToolThatOutlastsINTGetsTERMBeforeKILL(t *testing.T) {
	b := newHookBox(t)
	deaf := "import os, signal, time\nsignal.signal(2, lambda *_: None)\nos.write(3, b'up\\n')\ntime.sleep(600)\n"
	must(t, os.WriteFile(b.path("pre_commit.py"), []byte(deaf), 0o600))
	c := b.timebox("-v", "-k", "0", "python3", "-mpre_commit")
	c.cancelOnceReported().is("data.signal", "SIGTERM")
	var signals []string
	for line := range strings.Lines(c.stderr.String()) {
		signals = append(signals, strings.Fields(line)[3])
	}
	equal(t, strings.Join(signals, " "), "INT TERM")
}

func TestPytestPrintsItsFailuresSoFar(t *testing.T) {
	need(t, "pytest")
	b := newHookBox(t)
	tests := "import os, time\ndef test_a():\n    assert 4 == 5, 'off' + '-by-one'\n" +
		"def test_b():\n    os.write(3, b'hung\\n')\n    time.sleep(600)\n"
	must(t, os.WriteFile(b.path("test_a.py"), []byte(tests), 0o600))
	r := b.timebox("-k", "25", "-c", "pytest 2>&1 | tail -40").cancelOnceReported()
	equal(t, strings.Contains(r.Get("data.stdout").Str, "off-by-one"), true)
}
