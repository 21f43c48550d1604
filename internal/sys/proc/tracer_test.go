//go:build linux && standin

package proc

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/sys/ipc"
)

func awaitChange(t *testing.T, tree *Tree) {
	t.Helper()
	select {
	case <-tree.Changed():
	case <-time.After(30 * time.Second):
		t.Fatal("the tree never told of a change")
	}
}

// A list misses the child of a process that forks and ends meanwhile. So does one that was made before a
// process joined the group, which a test can arrange.
func TestTheEndOfAMemberThatTheTracerHadMissedIsTold(t *testing.T) {
	tree, err := StartTree(Command{Args: []string{"true"}, Env: os.Environ(), Stdio: [3]ipc.File{0, 1, 2}, Placement: NewGroup}, false)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	for !tree.Empty() {
		awaitChange(t, tree)
	}
	// The tracer may still be looking when the first one joins.
	for range 3 {
		joiner := exec.Command("cat")
		joiner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: tree.PID()}
		stdin, _ := joiner.StdinPipe()
		if err := joiner.Start(); err != nil {
			t.Fatal(err)
		}
		if tree.Empty() {
			t.Error("the tree is empty with a member in it")
		}
		select {
		case <-tree.Changed():
		default:
		}
		_ = stdin.Close()
		awaitChange(t, tree)
		if err := joiner.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}
