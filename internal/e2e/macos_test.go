//go:build unix

package e2e

import (
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// A descriptor reaches a process that no link leads to: it is the test's own orphan, and opens the
// command's output by name, as a daemon would that was handed it or that has forked twice unseen.
func TestAnUntracedHolderOfTheOutputIsNamedAndNotSignalled(t *testing.T) {
	if !standin() {
		t.Skip("is for the back end of macOS")
	}
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	for name, outcome := range map[string]struct{ warning, script string }{
		"exit":   {"LEFTOVER_PROCESSES", "exit"},
		"cancel": {"SURVIVORS", "kill $caller; exec sleep 600"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			must(t, syscall.Mkfifo(b.path("go"), 0o600))
			c := b.timebox("sh", "-c", "echo $$ >&3; read caller <go; "+outcome.script).start()
			// The pause makes it the younger by the clock of start times, whose ticks are 10 ms.
			holder := b.command("sh", "-c", `exec 7<&0; sleep 0.02
				sh -c 'exec 9>/proc/$0/fd/1; echo $$ >&3; read x <&8; echo alive >&3' $0 8<&7 >/dev/null 2>&1 &`, c.report())
			release, writer := b.pipe()
			holder.Stdin = release
			pid := holder.start().reportedPID()
			holder.wait()
			if orphan, _ := inspect.Get(pid); orphan.Parent != 1 {
				t.Skip("needs orphans to go to pid 1, as on macOS")
			}
			b.run("sh", "-c", "echo "+strconv.Itoa(c.Process.Pid)+" >go").ok()
			c.finish().is("warnings.0.context.processes.#.pid", "["+strconv.Itoa(pid)+"]").warns(outcome.warning)
			must(t, writer.Close())
			equal(t, holder.treeGone(), "alive\n")
		})
	}
}
