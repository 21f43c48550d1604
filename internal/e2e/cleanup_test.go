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

func (b *box) script(name, text string) {
	b.t.Helper()
	must(b.t, os.WriteFile(b.path(name), []byte(text), 0o600))
}

// ignoringINT starts timebox as a script's "&" does.
func (b *box) ignoringINT(args ...string) *call {
	return b.command("sh", append([]string{"-c", `trap '' INT; exec "$0" "$@"`, binary}, args...)...)
}

func (c *call) cancelOnceReported() result {
	c.t.Helper()
	return c.signalOnceReported(syscall.SIGTERM)
}

func (c *call) signalOnceReported(sig syscall.Signal) result {
	c.t.Helper()
	c.start().report()
	must(c.t, c.Process.Signal(sig))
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
		"before a script that reads": "python3 -mpre_commit | { tail -1; touch next-step; }",
		"above its tee":              "exec python3 -mpre_commit > >(tee log)",
		"above a script's tee":       "exec > >(tee log | cat) 2>&1; exec python3 -mpre_commit",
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

func TestAToolsGitFinishesPuttingChangesBack(t *testing.T) {
	b := newHookBox(t)
	// git goes on once the tool and its hook have ended, and the hook gets its signal after git would have.
	b.script("git", `sh -c 'echo applying; read x; echo restored >work'; exit`)
	b.script("pre_commit.py", `import os, subprocess, time
git = subprocess.Popen(["sh", "git", "apply"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
git.stdout.readline()
subprocess.Popen(["sh", "-c", "sh -c 'sleep 600 & echo up >&3; wait'; exit"], stdout=git.stdin, pass_fds=[3])
time.sleep(600)
`)
	b.timebox("-k", "25", "python3", "-mpre_commit").cancelOnceReported()
	equal(t, b.read("work"), "restored\n")
}

func TestAToolsOtherGitIsEndedAtOnce(t *testing.T) {
	for name, command := range map[string]string{"a hook": "fetch", "the one that hides changes": "checkout"} {
		t.Run(name, func(t *testing.T) {
			b := newHookBox(t)
			b.script("git", "read x")
			b.script("pre_commit.py", strings.Replace(hookRunner, `"sleep", "600"]`, `"sh", "git", "`+command+`"], stdin=subprocess.PIPE`, 1))
			b.timebox("-k", "600", "python3", "-mpre_commit").cancelOnceReported().is("data.stdout", "the task ended with -15\n")
		})
	}
}

func TestAToolCleansUpThoughTimeboxInheritedINTAsIgnored(t *testing.T) {
	b := newHookBox(t)
	b.ignoringINT("-k", "25", "python3", "-mpre_commit").cancelOnceReported()
	equal(t, b.read("work"), "restored\n")
}

func TestAToolCleansUpWhenAJobThatInheritedINTAsIgnoredIsStopped(t *testing.T) {
	b := newHookBox(t)
	b.script("pre_commit.py", strings.Replace(hookRunner, "write(3,", "write(1,", 1))
	b.ignoringINT("--background", "--id", "hooks", "-k", "25", "--ready-pattern", "hidden", "python3", "-mpre_commit").start().finish().ok()
	b.run("proc", "stop", "hooks").ok()
	equal(t, b.read("work"), "restored\n")
}

func TestAnInheritedIgnoredINTDoesNotCancel(t *testing.T) {
	c := newBox(t).ignoringINT("sh", "-c", "echo $PPID >&3; read x; echo $x")
	stdin, err := c.StdinPipe()
	must(t, err)
	must(t, syscall.Kill(c.start().reportedPID(), syscall.SIGINT))
	must(t, c.Process.Signal(syscall.SIGINT))
	_, err = stdin.Write([]byte("on\n"))
	must(t, err)
	c.finish().ok().is("data.stdout", "on\n")
}

func TestAToolCleansUpOnHUPWhichTheOthersGet(t *testing.T) {
	for name, text := range map[string]string{
		"alone":                      "exec python3 -mpre_commit",
		"below a script":             "python3 -m pre_commit; touch next-step",
		"below a timebox of its own": "timebox --format text -k 20 python3 -mpre_commit",
	} {
		t.Run(name, func(t *testing.T) {
			b := newHookBox(t)
			b.timebox("-k", "25", "-c", text).signalOnceReported(syscall.SIGHUP).is("data.stdout", "the task ended with -1\n")
			equal(t, b.read("work"), "restored\n")
			_, err := os.Stat(b.path("next-step"))
			equal(t, os.IsNotExist(err), true)
		})
	}
}

func TestDebiansPytest3GetsINT(t *testing.T) {
	b := newHookBox(t)
	b.script("pytest-3", hookRunner)
	b.timebox("-k", "25", "python3", "pytest-3").cancelOnceReported()
	equal(t, b.read("work"), "restored\n")
}

func TestAWorkerThatAToolFeedsIsEndedAtOnce(t *testing.T) {
	b := newHookBox(t)
	b.script("pre_commit.py", strings.Replace(hookRunner, `"600"])`, `"600"], stdin=subprocess.PIPE)`, 1))
	b.timebox("-k", "600", "python3", "-mpre_commit").cancelOnceReported().is("data.stdout", "the task ended with -15\n")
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

func TestAShellThatReadsAToolItselfTakesNoFurtherStep(t *testing.T) {
	b := newHookBox(t)
	b.timebox("-k", "600", "-c", "python3 -mpre_commit | { while read -r line; do :; done; : >next-step; }").
		cancelOnceReported()
	equal(t, b.read("work"), "restored\n")
	_, err := os.Stat(b.path("next-step"))
	equal(t, os.IsNotExist(err), true)
}

func TestPytestPrintsItsFailuresSoFar(t *testing.T) {
	need(t, "pytest")
	// pytest reports only once the fixture's worker has ended.
	const tests = `import os, pytest, subprocess, time
@pytest.fixture
def worker():
    fed = subprocess.Popen(["sleep", "600"], stdin=subprocess.PIPE)
    yield
    fed.wait()
def test_a():
    assert 4 == 5, 'off' + '-by-one'
def test_b(worker):
    os.write(3, b'hung\n')
    time.sleep(600)
`
	for name, text := range map[string]string{
		"in a pipeline":        "pytest 2>&1 | tail -40",
		"above its tee":        "exec pytest -q > >(tee log)",
		"above a script's tee": "exec > >(tee log) 2>&1; exec pytest -q",
	} {
		t.Run(name, func(t *testing.T) {
			b := newHookBox(t)
			b.script("test_a.py", tests)
			r := b.timebox("-k", "600", "-c", text).cancelOnceReported()
			equal(t, strings.Contains(r.Get("data.stdout").Str, "off-by-one"), true)
			equal(t, strings.Contains(r.Get("error.suggestion").Str, "swallowed"), false)
		})
	}
}
