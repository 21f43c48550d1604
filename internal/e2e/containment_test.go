//go:build unix

package e2e

import (
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

var soak = flag.Bool("soak", false, "repeat the random-moment and quick-exit tests 1,000 and 10,000 times")

// mixedTree has a member in each place that a descendant can hide. It reports the supervisor's pid.
const mixedTree = `sleep 600 & setsid sleep 600 & (setsid env -i sleep 600 >/dev/null 2>&1 &)
(trap '' TERM; echo $PPID >&3; exec sleep 600) & wait`

func TestLimitEndsEveryDescendant(t *testing.T) {
	for name, script := range map[string]string{
		"ignores TERM":  `(trap '' TERM; sleep 600) & wait`,
		"own session":   `setsid sleep 600 & wait`,
		"stopped":       `kill -STOP $$`,
		"hundreds":      `for i in $(seq 300); do sleep 600 & done; wait`,
		"daemon":        mixedTree,
		"keeps forking": `trap '' TERM; while :; do setsid sleep 600 & sleep 0.01; done`,
		"a job inside":  `timebox --background sleep 600; sleep 600`,
	} {
		t.Run(name, func(t *testing.T) {
			if name == "daemon" || name == "keeps forking" {
				needLinuxBackEnd(t)
			}
			grace := "0.5"
			if name == "hundreds" {
				grace = "20" // They all heed TERM, but need the CPU to do so.
			}
			c := newBox(t).timebox("-k", grace, "1", "sh", "-c", script).start()
			c.finish().fails("TIMEOUT").is("warnings", "[]")
			c.treeGone()
		})
	}
}

func TestKillOutrunsAForkSetsidExitLoop(t *testing.T) {
	needLinuxBackEnd(t)
	const hop = `use POSIX; $SIG{TERM} = "IGNORE"; $end = time + 40; sleep 40 if fork; while (time < $end) { _exit(0) if fork; setsid }`
	c := newBox(t).timebox("-k", "0.2", "0.5", "perl", "-e", hop).start()
	c.finish().fails("TIMEOUT").is("warnings", "[]")
	c.treeGone()
}

func TestAllShareTheGraceAfterTheCommandEnds(t *testing.T) {
	c := newBox(t).timebox("-k", "20", "sh", "-c",
		`setsid sh -c 'trap "sleep 0.3; echo cleaned >&3; exit" TERM; echo up >&3; while :; do sleep 0.05; done' & wait`).start()
	c.report()
	must(t, c.Process.Signal(syscall.SIGTERM))
	c.finish().fails("CANCELLED")
	equal(t, c.treeGone(), "cleaned\n")
}

func TestCancelEndsTimeboxByTheSameSignal(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run(sig.String(), func(t *testing.T) {
			c := newBox(t).withDefaultSignals(binary, "sh", "-c", "ulimit -c 0; echo begun; echo up >&3; exec sleep 600").start()
			c.report()
			must(t, c.Process.Signal(sig))
			c.finish().fails("CANCELLED").is("partial", true).is("data.stdout", "begun\n")
			equal(t, c.ProcessState.Sys().(syscall.WaitStatus).Signal(), sig)
			equal(t, c.stderr.String(), "")
		})
	}
}

func TestSecondInterruptSkipsTheGrace(t *testing.T) {
	c := newBox(t).withDefaultSignals(binary, "-k", "600", "sh", "-c",
		`trap 'sleep 0.6; echo later >&3' INT; echo up >&3; while :; do sleep 0.05; done`).start()
	for range 2 {
		c.report()
		must(t, c.Process.Signal(syscall.SIGINT))
	}
	c.finish().fails("CANCELLED").is("data.signal", "SIGKILL")
}

func TestKilledFrontStillGetsAnEnvelope(t *testing.T) {
	for name, flags := range map[string][]string{"foreground": nil, "before detaching": {"--on-timeout", "detach"}} {
		t.Run(name, func(t *testing.T) {
			c := newBox(t).timebox(append(flags, "-k", "0.2", "sh", "-c", `(trap '' TERM; echo up; exec sleep 600) & setsid sleep 600 & echo $$ >pid; wait`)...)
			pidFile := c.Dir + "/pid"
			must(t, syscall.Mkfifo(pidFile, 0o600))
			c.start()
			_, err := os.ReadFile(pidFile)
			must(t, err)
			must(t, syscall.Kill(-c.Process.Pid, syscall.SIGKILL))
			c.finish().fails("CANCELLED").is("meta.exit_code", 137).is("warnings", "[]")
			c.treeGone()
		})
	}
}

func TestKilledSupervisorGivesInternal(t *testing.T) {
	needLinuxBackEnd(t)
	c := newBox(t).timebox("sh", "-c", mixedTree).start()
	must(t, syscall.Kill(c.reportedPID(), syscall.SIGKILL))
	c.finish().fails("INTERNAL").is("partial", true)
	c.treeGone()
}

func TestKilledSupervisorsTreeIsFoundByItsGroup(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--heartbeat-interval", "50ms", "sh", "-c", "sleep 600 & echo $PPID >&3; wait")
	// By the first heartbeat the front has been told the command's pid.
	c.startUntilHeartbeat(b)
	must(t, syscall.Kill(c.reportedPID(), syscall.SIGKILL))
	c.finish().fails("INTERNAL")
	c.treeGone()
}

func TestKilledSupervisorSparesTheCallersEarlierChildren(t *testing.T) {
	needLinuxBackEnd(t)
	b := newBox(t)
	c := b.command("sh", "-c", `mkfifo go; (read x <go; echo alive >&3) >/dev/null 2>&1 & exec timebox sh -c 'echo $PPID >&3; exec sleep 600'`).start()
	must(t, syscall.Kill(c.reportedPID(), syscall.SIGKILL))
	c.finish().fails("INTERNAL")
	b.run("5", "sh", "-c", "echo >go").ok()
	equal(t, c.treeGone(), "alive\n")
}

func TestStoppedSupervisorStillKeepsTheLimit(t *testing.T) {
	newBox(t).run("0.5", "sh", "-c", "kill -STOP $PPID; exec sleep 600").fails("TIMEOUT")
}

func TestKillAtAnyMomentLeavesNothing(t *testing.T) {
	needLinuxBackEnd(t)
	b, moments, rounds, afterStart := newBox(t), rand.New(rand.NewPCG(1, 1)), 40, 0
	if *soak {
		rounds = 1000
	}
	start := func() *call {
		return b.timebox("sh", "-c", "echo started >&3; setsid sleep 600 & sleep 600").start()
	}
	kill := func(c *call) (started bool) {
		must(t, syscall.Kill(-c.Process.Pid, syscall.SIGKILL))
		c.wait()
		return c.treeGone() != ""
	}
	var startUp time.Duration
	for round := range rounds {
		// The moments span twice the start-up, which is measured again and again because the load changes.
		if round%5 == 0 {
			c, began := start(), time.Now()
			c.report()
			startUp = time.Since(began)
			kill(c)
		}
		c := start()
		time.Sleep(time.Duration(moments.Float64() * 2 * float64(startUp))) // The moment is the input.
		started := kill(c)
		if started {
			afterStart++
		}
		// Before the supervisor exists nobody can print, and nothing has started.
		if started || c.stdout.Len() > 0 {
			parseEnvelope(t, c.stdout.Bytes()).fails("CANCELLED")
		}
	}
	if afterStart == 0 {
		t.Fatalf("all %d kills came before the command had started", rounds)
	}
	t.Logf("%d of %d kills came after the command had started", afterStart, rounds)
}

func TestOutputThatRacesTheExitIsKept(t *testing.T) {
	b, rounds := newBox(t), 40
	if *soak {
		rounds = 10000
	}
	for round := range rounds {
		want := strings.Repeat("x", 1+round*1999%100000)
		c := b.timebox("--max-output", "1M", "printf", want).start()
		c.finish().ok().is("data.stdout", want)
		c.treeGone()
	}
}

func TestLeftoversLiveOnAndCannotBlockTheCaller(t *testing.T) {
	b := newBox(t)
	c := b.timebox("sh", "-c", `mkfifo go; (read x <go; seq 200000 && echo survived >&3) & echo started`).start()
	c.finish().ok().is("data.stdout", "started\n").warns("LEFTOVER_PROCESSES")
	b.run("5", "sh", "-c", "echo >go").ok()
	equal(t, c.treeGone(), "survived\n")
}

func TestLeftoverFloodCannotBlockTheCaller(t *testing.T) {
	c := newBox(t).timebox("sh", "-c", `yes & echo $! >&3`).start()
	flooder := c.reportedPID()
	defer func() { _ = syscall.Kill(flooder, syscall.SIGKILL) }()
	c.finish().ok().warns("LEFTOVER_PROCESSES")
}

func TestLeftoversKill(t *testing.T) {
	c := newBox(t).timebox("--leftovers", "kill", "sh", "-c", "sleep 600 & exit 3").start()
	c.finish().fails("COMMAND_FAILED").is("partial", false)
	c.treeGone()
}

func TestNohupStaysInForce(t *testing.T) {
	// Apple's nohup fails where there is no login session.
	c := newBox(t).command("sh", "-c", `trap '' HUP; exec "$@"`, "nohup", binary, "sh", "-c", "kill -HUP $$; echo up >&3; read x; echo $x")
	stdin, err := c.StdinPipe()
	must(t, err)
	c.start().report()
	must(t, c.Process.Signal(syscall.SIGHUP))
	_, err = stdin.Write([]byte("on\n"))
	must(t, err)
	c.finish().ok().is("data.stdout", "on\n")
}

func TestNestedTreeGetsTermOnce(t *testing.T) {
	const count = `$| = 1; $SIG{TERM} = sub { print "TERM\n" }; open F, ">&=3"; syswrite F, "up\n"; sleep 600; select undef, undef, undef, 0.3`
	c := newBox(t).timebox("-k", "20", binary, "perl", "-e", count).start()
	c.report()
	must(t, c.Process.Signal(syscall.SIGTERM))
	inner := c.finish().fails("CANCELLED").Get("data.stdout").Str
	parseEnvelope(t, []byte(inner)).fails("CANCELLED").is("data.stdout", "TERM\n")
	c.treeGone()
}
