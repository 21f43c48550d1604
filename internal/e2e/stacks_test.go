//go:build unix

package e2e

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"slices"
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

// unknownNode is a copy of Node that claims to have compressed pointers.
func (b *box) unknownNode() string {
	node, err := exec.LookPath("node")
	if err != nil {
		b.t.Skip("needs node")
	}
	path := b.install("node", node)
	program, err := elf.Open(path)
	if err != nil {
		b.t.Skip("needs a node that is no script")
	}
	defer program.Close()
	symbols, err := program.DynamicSymbols()
	must(b.t, err)
	at := slices.IndexFunc(symbols, func(s elf.Symbol) bool {
		return s.Name == "v8dbg_TaggedSize" && s.Section != elf.SHN_UNDEF
	})
	if at < 0 || program.Sections[symbols[at].Section].Type == elf.SHT_NOBITS {
		b.t.Skip("needs a node that has V8 in its own file")
	}
	section := program.Sections[symbols[at].Section]
	must(b.t, exec.Command("sh", "-c", `printf '\4' | dd of="$0" bs=1 seek=$1 conv=notrunc`, path, fmt.Sprint(symbols[at].Value-section.Addr+section.Offset)).Run())
	return path
}

func TestTheInspectorIsOnlyForANodeThatCannotBeRead(t *testing.T) {
	needStacks(t)
	b := newBox(t)
	unknown := b.unknownNode()
	b.env = append(b.env, "NODE_OPTIONS=--inspect-port=0")
	const idler = "setInterval(() => {}, 6e5); setTimeout(() => require('fs').writeSync(3, 'idle\\n'), 700)"
	cancel := func(args ...string) result {
		c := b.timebox(append(args, "-e", idler)...).start()
		c.report()
		must(t, c.Process.Signal(syscall.SIGTERM))
		return c.finish().fails("CANCELLED")
	}
	r := cancel(unknown).is("error.diagnosis.reason", "no line: this version of Node cannot be read").is("data.stderr", "")
	equal(t, strings.Contains(r.Get("error.suggestion").Str, "--stacks all"), true)
	equal(t, strings.Contains(cancel("--stacks", "all", unknown).Get("data.stderr").Str, "Debugger attached"), true)
	cancel("--stacks", "all", "node").is("data.stderr", "")
	equal(t, strings.Contains(cancel("node").Raw, "--stacks"), false)
}
