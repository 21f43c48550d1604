//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// startHeld starts job "a", whose tree holds a FIFO open, and returns the FIFO and the supervisor's pid.
func startHeld(b *box, script string, flags ...string) (tree *call, supervisor int) {
	b.t.Helper()
	must(b.t, syscall.Mkfifo(b.path("held"), 0o600))
	tree = b.command("sh", "-c", "exec cat held >&3").start()
	b.run(append(flags, "--background", "--id", "a", "sh", "-c", "exec 3>held; echo $PPID >&3; "+script)...).ok()
	return tree, tree.reportedPID()
}

func TestJobHoldsNoneOfTheCallersDescriptors(t *testing.T) {
	b := newBox(t)
	c := b.timebox("--background", "--id", "a", "sleep", "600").start()
	c.finish().ok()
	c.treeGone()
	b.run("proc", "status", "a").is("data.state", "running")
}

func TestStopEndsTheWholeTree(t *testing.T) {
	b := newBox(t)
	tree, _ := startHeld(b, "setsid sh -c 'echo up >&3; exec sleep 600' & wait")
	tree.report()
	b.run("proc", "stop", "a").is("data.state", "stopped")
	tree.treeGone()
}

func TestStopReachesTheLeftoversOfAFinishedJob(t *testing.T) {
	b := newBox(t)
	tree, _ := startHeld(b, "sleep 600 >/dev/null 2>&1 &")
	b.run("proc", "wait", "a").ok().warns("LEFTOVER_PROCESSES")
	b.run("proc", "status", "a").warns("LEFTOVER_PROCESSES")
	b.run("proc", "stop", "a").ok()
	tree.treeGone()
}

func TestJobWhoseSupervisorIsKilledIsLost(t *testing.T) {
	needLinuxBackEnd(t)
	b := newBox(t)
	tree, supervisor := startHeld(b, "echo so far; exec sleep 600")
	b.run("proc", "wait", "a", "--pattern", "so far").ok()
	waiting := b.timebox("proc", "wait", "a").start()
	must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	waiting.finish().fails("JOB_LOST").is("partial", true).is("data.stdout", "so far\n")
	b.run("proc", "status", "a").is("data.state", "failed")
	tree.treeGone()
}

func TestStoredPIDIsNeverSignalled(t *testing.T) {
	b := newBox(t)
	bystander := b.command("sh", "-c", "echo $$ >&3; read x; echo alive >&3")
	stdin, err := bystander.StdinPipe()
	must(t, err)
	pid := bystander.start().report()
	must(t, os.MkdirAll(b.path(".state/jobs/old"), 0o700))
	must(t, os.WriteFile(b.path(".state/jobs/old/record.json"), []byte(`{"version":1,"state":"running","pid":`+pid+`}`), 0o600))
	b.run("proc", "stop", "--force", "old").is("data.state", "failed").warns("SURVIVORS")
	must(t, stdin.Close())
	equal(t, bystander.treeGone(), "alive\n")
}

func race(b *box, racers int, args ...string) (codes map[string]int) {
	b.t.Helper()
	calls, codes := make([]*call, racers), map[string]int{}
	for i := range calls {
		calls[i] = b.timebox(args...).start()
	}
	for _, c := range calls {
		codes[c.finish().Get("error.code").Str]++
	}
	return codes
}

func TestRacingStartsAndStopsHaveOneWinner(t *testing.T) {
	b := newBox(t)
	// The second round races to replace the first's finished record.
	for round := 1; round <= 2; round++ {
		codes := race(b, 8, "--background", "--id", "a", "--ready-pattern", "up", "sh", "-c", "echo x >>starts; echo up; exec sleep 600")
		equal(t, [2]int{codes[""], codes["JOB_EXISTS"]}, [2]int{1, 7})
		equal(t, race(b, 4, "proc", "stop", "a")[""], 4)
		equal(t, b.read("starts"), strings.Repeat("x\n", round))
	}
}

func TestCancellingAWaitLeavesTheJob(t *testing.T) {
	b := newBox(t)
	b.run("--background", "--id", "a", "sleep", "600").ok()
	c := b.timebox("proc", "wait", "a", "--heartbeat-interval", "50ms")
	c.startUntilHeartbeat(b)
	must(t, c.Process.Signal(syscall.SIGTERM))
	c.finish().fails("CANCELLED")
	b.run("proc", "status", "a").is("data.state", "running")
}

func TestWaitKeepsItsLimitWhenTheRecordVanishes(t *testing.T) {
	b := newBox(t)
	b.run("--on-timeout", "detach", "--lifetime", "5", "1", "sh", "-c", `sleep 0.3; rm -r "$TIMEBOX_STATE_DIR"; exec sleep 600`).fails("STILL_RUNNING")
}

func TestReadyCommandDiesWithTheCall(t *testing.T) {
	b := newBox(t)
	must(t, syscall.Mkfifo(b.path("held"), 0o600))
	probe := b.command("sh", "-c", "exec cat held >&3").start()
	c := b.timebox("--background", "--ready-cmd", "exec 3>held; sleep 600 & echo up >&3; wait", "sleep", "600").start()
	probe.report()
	must(t, c.Process.Kill())
	c.finish().fails("CANCELLED")
	probe.treeGone()
}
