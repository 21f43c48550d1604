//go:build unix

package e2e

import (
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/sys/inspect"
)

func TestCancelDuringAPauseEndsTheRetries(t *testing.T) {
	b := newBox(t)
	c := b.timebox("0", "--retries", "5", "--retry-delay", "1h", "sh", "-c", "echo x >>tries; echo why; exit 1")
	c.startUntilHeartbeat(b) // The first one announces the pause.
	must(t, c.Process.Signal(syscall.SIGTERM))
	c.finish().fails("CANCELLED").is("data.stdout", "why\n").is("meta.exit_code", 143)
	equal(t, b.read("tries"), "x\n")
}

func TestCancelDuringAnAttemptEndsTheRetries(t *testing.T) {
	c := newBox(t).timebox("--retries", "5", "--retry-delay", "0", "sh", "-c", "echo started >&3; exec sleep 600").start()
	c.report()
	must(t, c.Process.Signal(syscall.SIGTERM))
	c.finish().fails("CANCELLED").is("meta.attempts", 1)
	equal(t, c.treeGone(), "")
}

func TestCancelDuringAWaitStartsNothing(t *testing.T) {
	b := newBox(t)
	b.run("--background", "--lock", "db", "sleep", "600").ok()
	c := b.timebox("--lock", "db", "--heartbeat-interval", "50ms", "true")
	c.startUntilHeartbeat(b)
	must(t, c.Process.Signal(syscall.SIGTERM))
	c.finish().fails("CANCELLED").is("partial", false)
}

func TestANestedWaiterAndAnOutsiderRaceForTheTurnOfAHolderThatHasGone(t *testing.T) {
	b := newBox(t)
	const alone = "mkdir inside && sleep 0.2 && rmdir inside"
	b.run("--lock", "db", "sh", "-c", `timebox --background --id first --lock db sleep 600
		timebox --lock db --id nested --on-timeout detach 0.2 -c "$0"; true`, alone).ok()
	outsider := b.timebox("--lock", "db", "--heartbeat-interval", "50ms", "-c", alone)
	outsider.startUntilHeartbeat(b)
	b.run("proc", "stop", "first").ok()
	outsider.finish().ok()
	b.run("proc", "wait", "nested").ok()
}

func TestASupervisorThatIsKilledWhileItWaitsClaimsNoCommand(t *testing.T) {
	b := newBox(t)
	b.run("--background", "--lock", "db", "sleep", "600").ok()
	c := b.timebox("--lock", "db", "--heartbeat-interval", "50ms", "true")
	c.startUntilHeartbeat(b)
	supervisor, err := inspect.Children(c.Process.Pid)
	must(t, err)
	must(t, syscall.Kill(supervisor[0], syscall.SIGKILL))
	equal(t, c.finish().fails("INTERNAL").Get("error.message").Str, "timebox's second process was killed by SIGKILL; the command had not been seen to start")
}

func TestAKilledHolderKeepsItsTurnUntilItsTreeIsGone(t *testing.T) {
	for name, victim := range map[string]func(*call, int) int{
		"front":      func(c *call, _ int) int { return c.Process.Pid },
		"supervisor": func(_ *call, supervisor int) int { return supervisor },
	} {
		t.Run(name, func(t *testing.T) {
			if name == "supervisor" {
				needLinuxBackEnd(t)
			}
			b := newBox(t)
			c := b.timebox("--lock", "db", "-k", "0.3", "sh", "-c", `trap "" TERM; exec 9>held; flock 9; setsid sleep 600 & echo $PPID >&3; wait`).start()
			must(t, syscall.Kill(victim(c, c.reportedPID()), syscall.SIGKILL))
			b.run("--lock", "db", "flock", "-n", "held", "true").ok()
			c.wait()
		})
	}
}

func TestMCPAnswersWithinItsCallLimit(t *testing.T) {
	b := newBox(t)
	c := connect(b, binary, "--call-limit", "1.5s")
	b.run("mkfifo", "go").ok()

	first := c.call("run", arguments{"shell": "cat go; echo $WORD", "env": arguments{"WORD": "done"}, "mode": "foreground-raw"}).fails("STILL_RUNNING")
	wait := arguments{"action": "wait", "process_id": first.Get("data.id").Str}
	c.call("proc", wait).fails("STILL_RUNNING")
	b.run("sh", "-c", ": >go").ok()
	c.call("proc", wait).ok().is("data.stdout", "done\n")

	// A run that ends in time reads as any other, and leaves no job behind.
	c.call("run", arguments{"shell": "echo quick", "mode": "foreground-raw"}).ok().is("data.stdout", "quick\n").is("data.id", "")
	c.call("proc", arguments{"action": "list"}).is("data.total_count", 1)

	// Work keeps its own limit, and the wait for readiness goes on after the call.
	own := c.call("run", arguments{"shell": "sleep 600", "mode": "foreground-raw", "timeout": "2s", "signal": "INT"}).fails("STILL_RUNNING")
	b.run("proc", "wait", own.Get("data.id").Str).fails("TIMEOUT").is("data.signal", "SIGINT")
	c.call("run", arguments{"shell": "cat go; echo up; sleep 600", "id": "web", "ready_pattern": "up"}).fails("STILL_RUNNING")
	b.run("sh", "-c", `: >go; until timebox proc status web | grep -q '"state":"running"'; do sleep 0.02; done`).ok()
}

func TestMCPJobThatIsNotReadyYetOutlivesTheServer(t *testing.T) {
	b := newBox(t)
	c := connect(b, binary, "--call-limit", "0.5s")
	c.call("run", arguments{"shell": "sleep 600", "id": "web", "ready_pattern": "up"}).fails("STILL_RUNNING")
	must(t, c.Close())
	b.run("10", "sh", "-c", `until timebox proc status web | grep -q '"state":"running"'; do sleep 0.02; done`).ok()
}

func TestMCPForegroundShowsWhyItFailed(t *testing.T) {
	c := newClient(t)
	c.call("run", arguments{"shell": "echo fine", "mode": "foreground"}).ok().is("data.output", "")
	c.call("run", arguments{"shell": "echo 'error: no' >&2; exit 2", "mode": "foreground"}).fails("COMMAND_FAILED").is("data.output", "error: no\n")
	c.call("run", arguments{"shell": "true", "command": "true"}).fails("INVALID_ARGUMENT")
	c.call("run", arguments{"shell": "true", "env": arguments{"A=B": "c"}}).fails("INVALID_ARGUMENT")
}

func TestMCPRunWithoutAModeReportsACommandThatFailsAtOnce(t *testing.T) {
	c := newClient(t)
	c.call("run", arguments{"shell": "echo 'no such task'; exit 2"}).fails("COMMAND_FAILED").is("data.stdout", "no such task\n").is("data.state", "failed")
	c.call("run", arguments{"shell": "exit 2", "lock": "a"}).fails("COMMAND_FAILED")
	c.call("run", arguments{"shell": "sleep 600"}).ok().is("data.state", "running")
}

func TestMCPCallsHaveALimitByDefault(t *testing.T) {
	// Only a call that may outlast that limit is a job while it runs.
	const countJobs = `timebox proc list | grep -o '"active_count":[0-9]*'`
	b := newBox(t)
	limited, unlimited := connect(b, binary), connect(b, binary, "--call-limit", "0")
	run := func(timeout string) arguments {
		return arguments{"shell": countJobs, "mode": "foreground-raw", "timeout": timeout}
	}
	limited.call("run", run("50s")).is("data.stdout", `"active_count":1`+"\n")
	limited.call("run", run("40s")).is("data.stdout", `"active_count":0`+"\n")
	unlimited.call("run", run("1h")).is("data.stdout", `"active_count":0`+"\n")

	// Its saved output is then a foreground run's, which is pruned first.
	limited.call("run", arguments{"shell": "seq 99999", "mode": "foreground-raw"}).ok()
	limited.call("run", arguments{"shell": "true", "mode": "foreground"}).ok()
	b.run("proc", "list").is("data.total_count", 0)
	b.run("proc", "list", "--all").is("data.total_count", 2)
}

func TestMCPRunsWithNowhereToKeepRecords(t *testing.T) {
	b := newBox(t)
	b.env = append(b.env, "TIMEBOX_STATE_DIR=/dev/null/state")
	c := connect(b, binary)
	c.call("run", shellRun("foreground-raw", "echo hi")).ok().is("data.stdout", "hi\n")
	c.call("run", shellRun("foreground", "echo hi")).ok().is("data.stdout", "hi\n")
	c.call("run", shellRun("background", "echo hi")).fails("INTERNAL")
}
