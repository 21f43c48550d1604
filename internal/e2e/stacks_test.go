//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// waiter reports once nothing but its last line is left, and then waits there.
const waiter = `import os, signal, sys, threading, time, unittest
password = "opensesame"
signal.signal(signal.SIGTERM, lambda *_: (print("tidied"), os._exit(0)))
def report():
    while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "wait": time.sleep(0.01)
    time.sleep(0.4)
    os.write(int(sys.argv[1]), b"waiting\n")
class Queue(unittest.TestCase):
    def test_drains(self):
        threading.Thread(target=report).start()
        threading.Event().wait()
unittest.TestSuite([Queue("test_drains")]).run(unittest.TestResult())
`

const waiterPlace = "app.py:11"

func boxWithWaiter(t *testing.T) *box {
	needStacks(t)
	need(t, "python3")
	b := newBox(t)
	must(t, os.WriteFile(b.path("app.py"), []byte(waiter), 0o600))
	return b
}

func cancelWaiter(b *box, flags ...string) result {
	c := b.timebox(append(flags, "python3", "-u", "app.py", "3")...).start()
	c.report()
	must(b.t, c.Process.Signal(syscall.SIGTERM))
	return c.finish().fails("CANCELLED").is("data.stdout", "tidied\n").is("data.stderr", "")
}

func TestACancelIsDiagnosedWithoutHarm(t *testing.T) {
	r := cancelWaiter(boxWithWaiter(t))
	r.is("error.diagnosis.location", waiterPlace).is("data.current_step", "app.Queue.test_drains")
	equal(t, strings.HasSuffix(r.Get("error.message").Str, " at "+waiterPlace), true)
	equal(t, strings.Contains(r.Raw, "opensesame") || strings.Contains(r.Raw, "Event()"), false)
}

func TestStacksOffLeavesTheDiagnosis(t *testing.T) {
	r := cancelWaiter(boxWithWaiter(t), "--stacks", "off").is("error.diagnosis.location", "").is("error.diagnosis.stack", "")
	equal(t, r.Get("error.diagnosis.pid").Exists(), true)
}

func TestAStableCancelHasNoDiagnosis(t *testing.T) {
	cancelWaiter(boxWithWaiter(t), "--stable").is("error.message", "cancelled by SIGTERM; python3 was ended").is("data.current_step", "")
}

func TestALiveJobShowsItsLineAndGoesOn(t *testing.T) {
	b := boxWithWaiter(t)
	b.run("--background", "--id", "a", "--ready-pattern", "waiting", "python3", "app.py", "1").ok()
	b.run("proc", "status", "a").is("data.diagnosis.kind", "threads").is("data.diagnosis.location", waiterPlace)
	b.run("proc", "status", "a").is("data.state", "running")
}

func TestALocationIsRelativeToALinkedFolder(t *testing.T) {
	b := boxWithWaiter(t)
	must(t, os.Symlink(".", b.path("link")))
	cancelWaiter(b, "-C", b.path("link")).is("error.diagnosis.location", waiterPlace)
}
