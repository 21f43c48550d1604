//go:build unix

package e2e

import (
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// These tests are an upgrade: the released binary starts a job, and the present one takes it from there.

// withEachRelease gives the test a box, and a function that runs the release in it.
func withEachRelease(t *testing.T, test func(t *testing.T, b *box, runReleased func(args ...string) result)) {
	t.Parallel()
	for _, release := range releases {
		t.Run(release.version, func(t *testing.T) {
			if release.version == "0.1.0" && runtime.GOOS == "darwin" {
				t.Skip("that release leans on ps and lsof there, in code that has never been run")
			}
			b, released := newBox(t), releasedBinary(t, release.commit)
			test(t, b, func(args ...string) result { return b.command(released, args...).start().finish() })
		})
	}
}

func TestReleasedServerIsWatchedAndStopped(t *testing.T) {
	need(t, "perl")
	const server = `use IO::Socket::INET; $| = 1; open my $held, ">", "held"; my $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1);
		print "port ", $s->sockport, "\n"; $s->accept`
	for name, stop := range map[string][]string{"SIGTERM": {"proc", "stop", "web"}, "SIGKILL": {"proc", "stop", "--force", "web"}} {
		t.Run(name, func(t *testing.T) {
			withEachRelease(t, func(t *testing.T, b *box, runReleased func(...string) result) {
				must(t, syscall.Mkfifo(b.path("held"), 0o600))
				tree := b.command("sh", "-c", "exec cat held >&3").start()
				pid := runReleased("--background", "--id", "web", "--ready-pattern", "^port", "perl", "-e", server).ok().Get("data.pid")

				printed := b.run("proc", "output", "web", "--new").ok().Get("data.output").Str
				b.run("proc", "output", "web", "--new").is("data.output", "")
				b.run("proc", "status", "web").is("data.state", "running").is("data.pid", pid).
					is("data.ports", "["+strings.Fields(printed)[1]+"]").is("data.diagnosis.kind", "listening")
				b.run("proc", "list").is("data.active_count", 1).is("data.processes.0.id", "web")
				b.run("--background", "--id", "web", "true").fails("JOB_EXISTS")

				b.run(stop...).ok().is("data.state", "stopped").is("data.signal", name).is("warnings", "[]")
				tree.treeGone()
				b.run("proc", "wait", "web").fails("CANCELLED").is("data.stdout", printed)
				b.run("proc", "rm", "web").ok()
			})
		})
	}
}

func TestReleasedBuildIsWaitedForAndResumed(t *testing.T) {
	withEachRelease(t, func(t *testing.T, b *box, runReleased func(...string) result) {
		must(t, syscall.Mkfifo(b.path("first"), 0o600))
		must(t, syscall.Mkfifo(b.path("second"), 0o600))
		token := runReleased("--on-timeout", "detach", "--id", "a", "0.1", "sh", "-c",
			"echo 'Phase 1/2: fetch'; read x <first; echo 'Phase 2/2: link (40%)'; read x <second; echo broken >&2; exit 3").
			fails("STILL_RUNNING").Get("resume_token").Str

		matching := b.timebox("proc", "wait", "a", "--pattern", "link", "--heartbeat-interval", "50ms")
		matching.startUntilHeartbeat(b)
		b.run("sh", "-c", "echo >first").ok()
		matching.finish().ok().is("data.state", "running")

		waiting := b.timebox("proc", "wait", "a", "--timeout", "1", "--heartbeat-interval", "50ms").start()
		waiting.finish().fails("STILL_RUNNING").is("resume_token", token).is("data.completed_steps", `["fetch"]`).
			is("data.current_step", "link").is("data.progress.percent", 40)
		equal(t, strings.Contains(waiting.stderr.String(), "s] Phase 2/2: link (40%)"), true)
		b.run("--resume", token, "--timeout", "0.1").fails("STILL_RUNNING").is("resume_token", token)

		resumed := b.timebox("--resume", token, "--heartbeat-interval", "50ms")
		resumed.startUntilHeartbeat(b)
		b.run("sh", "-c", "echo >second").ok()
		resumed.finish().fails("COMMAND_FAILED").is("data.exit_code", 3).
			is("data.stdout", "Phase 1/2: fetch\nPhase 2/2: link (40%)\n").is("data.stderr", "broken\n")
	})
}

func TestReleasedLeftoversAreStopped(t *testing.T) {
	needLinuxBackEnd(t)
	withEachRelease(t, func(t *testing.T, b *box, runReleased func(...string) result) {
		must(t, syscall.Mkfifo(b.path("held"), 0o600))
		tree := b.command("sh", "-c", "exec cat held >&3").start()
		runReleased("--background", "--id", "a", "sh", "-c", "exec 3>held; sleep 600 >/dev/null 2>&1 &").ok()
		b.run("proc", "wait", "a").ok().warns("LEFTOVER_PROCESSES")
		b.run("proc", "status", "a").warns("LEFTOVER_PROCESSES")
		b.run("proc", "stop", "a").ok()
		tree.treeGone()
	})
}

// A log with a gap is too large to keep as a sample.
func TestReleasedLogWithAGapIsRead(t *testing.T) {
	withEachRelease(t, func(_ *testing.T, b *box, runReleased func(...string) result) {
		id := runReleased("sh", "-c", "echo mark 1; yes $(printf %0999d 0) | head -n 12000; echo mark 2").ok().Get("data.id").Str
		b.run("proc", "output", id, "--grep", "^mark").is("data.output", "mark 1\nmark 2\n").warns("OUTPUT_LOST")
	})
}
