//go:build unix

package e2e

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// inNamespaces runs shell text as root of user, pid and mount namespaces of its own.
func (b *box) inNamespaces(script string) *call {
	b.t.Helper()
	needLinuxBackEnd(b.t)
	if exec.Command("unshare", "-rmpf", "--mount-proc", "true").Run() != nil {
		b.t.Skip("needs user namespaces")
	}
	return b.command("unshare", "-rmpf", "--mount-proc", "--kill-child", "sh", "-ec", script+"\nexit")
}

// asUser returns the words that run the box's own copy of timebox as a user who has no other process.
// The user is a random one, since a limit on processes also counts those of another run of these tests.
func (b *box) asUser() string {
	b.t.Helper()
	needLinuxBackEnd(b.t)
	if os.Geteuid() != 0 {
		b.t.Skip("needs root")
	}
	must(b.t, os.Chmod(b.dir, 0o777))
	must(b.t, os.Chmod(b.path(".."), 0o755))
	b.env = append(b.env, "PATH=/usr/bin:/bin")
	uid := strconv.Itoa(61000 + rand.N(4000))
	return "setpriv --reuid=" + uid + " --regid=" + uid + " --clear-groups " + b.install("timebox", binary)
}

const blindly = `blindly() { unshare -m sh -c 'mount -t tmpfs none /proc; exec "$@"' sh "$@"; }` + "\n"

func TestAReusedPIDIsNotSignalledWithoutProc(t *testing.T) {
	c := newBox(t).inNamespaces(blindly + `
		blindly timebox --background --id a sh -c 'echo $$ >pid; setsid sleep 600 &' >/dev/null
		timebox proc wait a >/dev/null
		mkfifo go; echo $(($(cat pid) - 1)) >next
		until [ "$!" = "$(cat pid)" ]; do cat next >/proc/sys/kernel/ns_last_pid; setsid sh -c 'read x <go; echo alive' & done
		stranger=$!
		blindly timebox proc stop a >/dev/null
		kill -0 $stranger; echo >go; wait $stranger`).start()
	equal(t, c.wait().ExitStatus(), 0)
	equal(t, strings.Contains(c.stdout.String(), "alive"), true)
}

func TestOrphansAreFoundAfterAWrapOfPIDsWithoutProc(t *testing.T) {
	c := newBox(t).inNamespaces(blindly + `
		echo 30000 >/proc/sys/kernel/ns_last_pid; mkfifo up go
		blindly timebox sh -c 'echo >up; read x <go; setsid sleep 600 & echo $PPID >up; wait' &
		read x <up; echo 500 >/proc/sys/kernel/ns_last_pid; echo >go
		kill $(cat up); wait`).start()
	c.wait()
	parseEnvelope(t, c.stdout.Bytes()).fails("CANCELLED").is("warnings", "[]")
}

func TestReadyPortSparesAServerThatCannotBeSeen(t *testing.T) {
	need(t, "perl")
	c := newBox(t).inNamespaces(blindly + `exec unshare -n sh -ec '` + strings.ReplaceAll(blindly, "'", `'\''`) + `ip link set lo up
		blindly timebox --background --ready-port 8000 perl -MIO::Socket -e "\$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:8000), Listen => 9); sleep 600"; exit'`)
	c.Env = append(c.Env, c.Env[0]+":/usr/sbin:/sbin")
	c.start().finish().ok().is("data.state", "running").warns("DETECTION_UNAVAILABLE")
}

// hide makes itself invisible under hidepid, as a setuid program is, in a session of its own.
const hide = `import ctypes, os, signal, sys, time
os.setsid(); ctypes.CDLL(None).prctl(4, 0)
signal.signal(signal.SIGTERM, lambda *_: sys.exit("got TERM"))
open("up", "w").close(); time.sleep(600)`

func underHidepid(t *testing.T, arguments string) result {
	t.Helper()
	need(t, "/usr/bin/python3")
	b := newBox(t)
	must(t, os.WriteFile(b.path("hide.py"), []byte(hide), 0o644))
	script := "mount -t proc -o hidepid=2 proc /proc; mkfifo -m 666 up; " + b.asUser() + " " + arguments + "; exit"
	return b.command("unshare", "-mpf", "--kill-child", "sh", "-c", script).start().finish()
}

func TestAHiddenLeftoverIsReported(t *testing.T) {
	underHidepid(t, `sh -c 'python3 hide.py & cat up'`).ok().warns("LEFTOVER_PROCESSES")
}

func TestAHiddenProcessGetsTermBeforeKill(t *testing.T) {
	// Its parent lives on, so it never comes to timebox as an orphan.
	underHidepid(t, `-k 20 sh -c 'python3 hide.py & trap "" TERM; cat up; kill $PPID; wait'`).fails("CANCELLED").is("data.stderr", "got TERM\n")
}

func TestACommandThatUsesUpAllProcessesLosesNoOutput(t *testing.T) {
	need(t, "perl", "prlimit")
	if raceEnabled() {
		t.Skip("the race detector starts threads of its own")
	}
	b := newBox(t)
	const fill = `perl -e '$| = 1; print "begun\n"; for (;;) { $p = fork; sleep 600 if defined $p && !$p; defined $p or print "full\n" x 999 }'`
	timebox := "prlimit --nproc=60 " + b.asUser()
	for range 3 {
		r := b.command("sh", "-c", timebox+" --live --heartbeat-interval 50ms 0.5 "+fill+" 2>/dev/null").start().finish().fails("TIMEOUT")
		equal(t, strings.HasPrefix(r.Get("data.stdout").Str, "begun\n"), true)
	}
	b.command("sh", "-c", timebox+" --background --id a --lifetime 0.5 "+fill).start().finish().ok()
	b.command("sh", "-c", strings.TrimPrefix(timebox, "prlimit --nproc=60")+" proc wait a").start().finish().fails("TIMEOUT")
}

func TestAJobInAFleetingSandboxIsWarnedOfAndExplained(t *testing.T) {
	b := newBox(t)
	needLinuxBackEnd(t)
	sandbox := []string{"--die-with-parent", "--unshare-pid", "--dev-bind", "/", "/", "--proc", "/proc"}
	if exec.Command("bwrap", append(sandbox, "true")...).Run() != nil {
		t.Skip("needs bwrap")
	}
	c := b.command("bwrap", append(sandbox, binary, "--on-timeout", "detach", "--id", "a", "0.2", "sleep", "600")...).start()
	r := c.finish().fails("STILL_RUNNING")
	r.warns("SANDBOXED")
	equal(t, strings.Contains(r.Get("error.suggestion").Str, "timebox mcp"), true)
	equal(t, strings.Contains(b.run("proc", "wait", "a").fails("JOB_LOST").Get("error.message").Str, "sandbox"), true)
	b.run("proc", "status", "a").warns("SANDBOXED")
	b.run("--background", "true").is("warnings", "[]")
}

func TestAStoppedSupervisorKeepsEveryLimit(t *testing.T) {
	const stops = "kill -STOP $PPID; exec sleep 600"
	for code, flags := range map[string][]string{
		"IDLE_TIMEOUT": {"0", "--idle-timeout", "0.3"},
		"NOT_READY":    {"--background", "--ready-pattern", "never", "--ready-timeout", "0.3"},
	} {
		t.Run(code, func(t *testing.T) { newBox(t).run(append(flags, "sh", "-c", stops)...).fails(code) })
	}
	t.Run("again and again", func(t *testing.T) {
		c := newBox(t).timebox("1", "sh", "-c", "while kill -STOP $PPID; do :; done").start()
		code := c.finish().Get("error.code").Str
		equal(t, code == "TIMEOUT" || code == "INTERNAL", true)
		c.treeGone()
	})
}

func TestAReleasedJobsStoppedSupervisorIsContinued(t *testing.T) {
	needLinuxBackEnd(t)
	t.Run("by its limit", func(t *testing.T) {
		b := newBox(t)
		tree, supervisor := startHeld(b, "exec sleep 600", "--idle-timeout", "2")
		must(t, syscall.Kill(supervisor, syscall.SIGSTOP))
		tree.treeGone()
	})
	t.Run("by a request", func(t *testing.T) {
		b := newBox(t)
		_, supervisor := startHeld(b, "exec sleep 600")
		must(t, syscall.Kill(supervisor, syscall.SIGSTOP))
		b.run("proc", "stop", "a").ok()
	})
}

func TestMCPEndsTheTreeOfADeadSupervisorByItsSession(t *testing.T) {
	c := newClient(t)
	must(t, syscall.Mkfifo(c.path("held"), 0o600))
	tree := c.command("sh", "-c", "exec cat held >&3").start()
	args := shellRun("foreground-raw", "exec 3>held; sleep 600 & kill -KILL $PPID; wait")
	args["non_interactive"] = true
	c.call("run", args).fails("INTERNAL").is("warnings", "[]")
	tree.treeGone()
}

func TestGNUModeIsNotStoppedWithItsCommand(t *testing.T) {
	// The command stops the whole group as soon as it reads the terminal, which races timeout's own set-up.
	newShell(t).enter(`(for i in $(seq 100); do timebox --gnu 0.01 cat; done; echo "all $i")`).expect("all 100")
}
