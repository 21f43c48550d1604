//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// Left to itself, this pattern takes minutes on that output, which is well beyond the tests' patience.
const (
	slowPattern = `(\w{1000})\d`
	longLines   = `for i in $(seq 8); do head -c 900000 /dev/zero | tr '\0' x; echo; done`
)

func TestASlowPatternEndsWithTheLimit(t *testing.T) {
	for _, flag := range []string{"--grep", "--step-pattern"} {
		t.Run(flag, func(t *testing.T) {
			newBox(t).run(flag, slowPattern, "1", "sh", "-c", longLines+"; sleep 600").fails("TIMEOUT").warns("OUTPUT_LOST")
		})
	}
	t.Run("after the command has ended", func(t *testing.T) {
		newBox(t).run("--grep", slowPattern, "2", "sh", "-c", `head -c 60000 /dev/zero | tr '\0' x; yes | tr -d '\n' | head -c 840000`).warns("OUTPUT_LOST")
	})
	t.Run("--ready-pattern", func(t *testing.T) {
		newBox(t).run("--background", "--ready-pattern", slowPattern, "--ready-timeout", "1", "sh", "-c", longLines+"; sleep 600").fails("NOT_READY").warns("OUTPUT_LOST")
	})
	for _, flag := range []string{"--pattern", "--grep"} {
		t.Run("proc wait "+flag, func(t *testing.T) {
			b := newBox(t)
			b.run("--background", "--id", "a", "--ready-pattern", "up", "sh", "-c", longLines+"; echo up; sleep 600").ok()
			b.run("proc", "wait", "a", flag, slowPattern, "-t", "0.3").fails("STILL_RUNNING").warns("OUTPUT_LOST")
		})
	}
}

func TestASignalCutsASlowPatternShort(t *testing.T) {
	t.Run("in a run", func(t *testing.T) {
		c := newBox(t).timebox("0", "--grep", slowPattern, "sh", "-c", `head -c 900000 /dev/zero | tr '\0' x; echo up >&3`).start()
		c.report()
		must(t, c.Process.Signal(syscall.SIGTERM))
		c.finish().fails("CANCELLED").warns("OUTPUT_LOST")
	})
	t.Run("in a wait", func(t *testing.T) {
		b := newBox(t)
		b.run("--background", "--id", "a", "--ready-pattern", "up", "sh", "-c", longLines+"; echo up; sleep 600").ok()
		c := b.timebox("proc", "wait", "a", "--pattern", slowPattern, "-t", "0", "--heartbeat-interval", "50ms")
		c.startUntilHeartbeat(b)
		must(t, c.Process.Signal(syscall.SIGTERM))
		c.finish().fails("CANCELLED")
	})
}

func TestALargeSelectionIsGivenUpAtTheLimit(t *testing.T) {
	b := newBox(t)
	must(t, os.WriteFile(b.path("big"), []byte("["+strings.Repeat(`{"a":[1]},`, 5_000_000)+"1]"), 0o600))
	r := b.run("-k", "0.01", "--select", "#.a|@pretty|@ugly|@reverse", "sh", "-c", "cat big; kill $PPID; sleep 600").fails("CANCELLED")
	r.is(`warnings.#(code=="SELECT_FAILED").message`, "--select: there was no time left to read stdout as JSON")
}

func TestALargeBoundGivesWayToTheClock(t *testing.T) {
	r := newBox(t).run("-k", "0.01", "--max-output", "64M", "sh", "-c", "yes | head -c 30000000; kill $PPID; sleep 600").fails("CANCELLED")
	r.is("data.truncated", true).warns("OUTPUT_LOST")
}

func TestAScriptIsLookedForUnderTheLimit(t *testing.T) {
	b := newBox(t)
	var makefile strings.Builder
	for i := range 190_000 {
		fmt.Fprintf(&makefile, "t%d:\n", i)
	}
	must(t, os.WriteFile(b.path("Makefile"), []byte(makefile.String()), 0o600))
	b.run("1ms", "--script", "none").fails("TIMEOUT").is("error.phase", "validation")
}

func TestAFIFOInARecordHangsNothing(t *testing.T) {
	for _, file := range []string{"record.json", "end.jsonl", "reads.json", "lock", "stdout.0", "order.0"} {
		t.Run(file, func(t *testing.T) {
			b := newBox(t)
			b.run("--on-timeout", "detach", "--id", "a", "sh", "-c", "echo 1; echo 2 >&2").ok()
			must(t, os.Remove(b.path(".state/jobs/a/"+file)))
			must(t, syscall.Mkfifo(b.path(".state/jobs/a/"+file), 0o600))
			for _, verb := range []string{"status", "output", "wait", "stop"} {
				b.run("proc", verb, "a")
			}
			b.run("proc", "list").ok()
			b.run("proc", "rm", "a").ok()
		})
	}
}
