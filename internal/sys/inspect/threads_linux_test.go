//go:build !standin

package inspect

import (
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// listedAsleep starts shell text that reads a line, and lists it while it waits for that.
func listedAsleep(t *testing.T, script string) (cmd *exec.Cmd, listed Process, wake func()) {
	t.Helper()
	cmd = exec.Command("sh", "-c", script)
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	until(t, "it reads", func() bool {
		listed, _ = Get(cmd.Process.Pid)
		seen := inspectOne(listed)
		return listed.State == Sleeping && len(seen.Threads) == 1 && seen.Threads[0].Call == CallRead
	})
	return cmd, listed, func() { _ = input.Close() }
}

func inspectOne(listed Process) Process { return Inspect([]Process{listed}, Activity).Processes[0] }

func TestProcessThatEndsAfterItsListingIsExiting(t *testing.T) {
	cmd, listed, wake := listedAsleep(t, "read x")
	wake()
	until(t, "it has ended", func() bool {
		return unix.Waitid(unix.P_PID, listed.PID, nil, unix.WEXITED|unix.WNOWAIT, nil) == nil
	})
	if seen := inspectOne(listed); !seen.Exiting || seen.FilesHidden {
		t.Errorf("as a zombie: %+v", seen)
	}
	_ = cmd.Wait()
	if seen := inspectOne(listed); !seen.Exiting || seen.FilesHidden {
		t.Errorf("once reaped: %+v", seen)
	}
}

func TestProcessThatWakesAfterItsListingIsRunning(t *testing.T) {
	_, listed, wake := listedAsleep(t, "read x; while :; do :; done")
	wake()
	until(t, "its thread is seen to run", func() bool { return inspectOne(listed).Threads[0].State == Running })
}
