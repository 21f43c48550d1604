//go:build linux && standin

package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// waitsForEscapee starts a command that tells its pid, and goes on once an escapee holds its output.
const waitsForEscapee = "echo $$ >command; read caller <go; "

// escapee is a process that no link leads to: it is the test's own orphan, and opens the command's output
// by name, as a daemon would that was handed it or that has forked twice unseen.
type escapee struct {
	*call
	pids    string
	release *os.File
}

func boxForEscapee(t *testing.T) *box {
	b := newBox(t)
	must(t, syscall.Mkfifo(b.path("go"), 0o600))
	must(t, syscall.Mkfifo(b.path("command"), 0o600))
	return b
}

func startEscapee(b *box, caller int) escapee {
	// The pause makes it the younger by the clock of start times, whose ticks are 10 ms.
	c := b.command("sh", "-c", `exec 7<&0; sleep 0.02
		sh -c 'exec 9>/proc/$0/fd/1; echo $$ >&3; read x <&8; echo alive >&3' $0 8<&7 >/dev/null 2>&1 &`, strings.TrimSpace(b.read("command")))
	stdin, release := b.pipe()
	c.Stdin = stdin
	pid := c.start().reportedPID()
	c.wait()
	b.run("sh", "-c", "echo "+strconv.Itoa(caller)+" >go").ok()
	return escapee{c, "[" + strconv.Itoa(pid) + "]", release}
}

func (e escapee) wasNotSignalled() {
	must(e.t, e.release.Close())
	equal(e.t, e.treeGone(), "alive\n")
}

func TestAnEscapeeIsNamedAndNotSignalled(t *testing.T) {
	for name, outcome := range map[string]struct {
		script   string
		warnings []string
	}{
		"exit":              {"exit", []string{"LEFTOVER_PROCESSES"}},
		"beside a leftover": {"cat command &", []string{"LEFTOVER_PROCESSES", "LEFTOVER_PROCESSES"}},
		"cancel":            {"kill $caller; exec sleep 600", []string{"SURVIVORS"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := boxForEscapee(t)
			c := b.timebox("sh", "-c", waitsForEscapee+outcome.script).start()
			e := startEscapee(b, c.Process.Pid)
			r := c.finish()
			equal(t, r.Get("warnings.#.code").Raw, `["`+strings.Join(outcome.warnings, `","`)+`"]`)
			// A busy machine may not get through a sandbox's search in the time that a cancel leaves.
			if last := r.Get("warnings|@reverse|0"); name != "cancel" || !strings.HasSuffix(last.Get("message").Str, "cannot be listed") {
				equal(t, last.Get("context.processes.#.pid").Raw, e.pids)
			}
			e.wasNotSignalled()
			if name == "beside a leftover" {
				b.run("sh", "-c", "echo >command").ok()
			}
		})
	}
}

func TestAnEscapeeThatCannotBeSeenIsStillReported(t *testing.T) {
	b := boxForEscapee(t)
	b.env = append(b.env, "TIMEBOX_STANDIN=no-proc-info")
	c := b.timebox("sh", "-c", waitsForEscapee).start()
	e := startEscapee(b, 0)
	c.finish().ok().warns("LEFTOVER_PROCESSES")
	e.wasNotSignalled()
}

func TestNoAttemptStartsBesideAnEscapee(t *testing.T) {
	b := boxForEscapee(t)
	c := b.timebox("--retries", "1", "--retry-delay", "0", "sh", "-c", waitsForEscapee+"exit 1").start()
	e := startEscapee(b, 0)
	c.finish().fails("COMMAND_FAILED").is("meta.attempts", 1).warns("NOT_RETRIED")
	e.wasNotSignalled()
}

func TestStopReportsAnEscapee(t *testing.T) {
	b := boxForEscapee(t)
	b.run("--background", "--id", "a", "sh", "-c", waitsForEscapee+"exec sleep 600").ok()
	e := startEscapee(b, 0)
	b.run("proc", "stop", "a").ok().warns("SURVIVORS")
	e.wasNotSignalled()
}

func TestTheStatusOfAFailedJobNamesItsEscapee(t *testing.T) {
	b := boxForEscapee(t)
	b.run("--background", "--id", "a", "sh", "-c", waitsForEscapee+"exit 1").ok()
	e := startEscapee(b, 0)
	b.run("proc", "wait", "a").fails("COMMAND_FAILED")
	b.run("proc", "status", "a").ok().warns("LEFTOVER_PROCESSES")
	e.wasNotSignalled()
}

func TestAGroupIsEndedWhoseLeaderDiedWithTheSupervisor(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--heartbeat-interval", "50ms", "sh", "-c", "sleep 600 & echo $PPID >&3; while :; do echo x; done")
	c.startUntilHeartbeat(b)
	must(t, syscall.Kill(c.reportedPID(), syscall.SIGKILL))
	c.finish().fails("INTERNAL").is("warnings", "[]")
	c.treeGone()
}
