//go:build unix

package proc

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
)

func shell(text string) Command {
	return Command{Args: []string{"sh", "-c", text}, Env: os.Environ(), Stdio: [3]ipc.File{0, 1, 2}, Placement: NewGroup}
}

// bystander is a process of the test's own, in a group of its own, that is in no tree.
func bystander(t *testing.T) inspect.Process {
	t.Helper()
	child, err := shell("sleep 600; :").Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		reaper.reap()
		if _, ended := child.Exit(); ended {
			t.Error("the bystander was signalled")
		}
		_ = adoptedChild(child.pid, true).Signal(sys.Kill)
	})
	p, _ := inspect.Get(child.pid)
	return p
}

func TestAHandleWithoutProofSendsNothing(t *testing.T) {
	stranger := bystander(t)
	earlier := stranger
	earlier.Start--
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	reaped := &Child{pid: stranger.PID, reaped: true}
	for name, handle := range map[string]Handle{
		"a bare number":                {number: stranger.PID},
		"a reaped child":               reaped.Handle(),
		"its group":                    (&Tree{root: stranger.PID, command: reaped}).commandGroup(),
		"a dead supervisor's group":    (&Tree{root: stranger.PID}).commandGroup(),
		"an earlier holder of the pid": (&Tree{}).Handle(earlier),
		"a doubtful member":            (&Tree{}).Handle(inspect.Process{PID: stranger.PID, Start: stranger.Start, Unproved: true}),
		"another's hidden child":       (&Tree{}).Handle(inspect.Process{PID: stranger.PID, Parent: stranger.PID, Hidden: true}),
		"one that does not listen":     Listener(stranger, listener.Addr().(*net.TCPAddr).Port),
		"another caller's group":       callerGroup(stranger.PID),
	} {
		if err := handle.Signal(sys.Kill); !errors.Is(err, ErrUnproved) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAGroupKnownOnlyByNumberIsReportedAndLeftAlone(t *testing.T) {
	orphans := (&Guardian{root: bystander(t).PID}).Orphans()
	defer orphans.Close()
	if err := orphans.End(0, time.Minute); !errors.Is(err, ErrStuck) {
		t.Errorf("got %v", err)
	}
}

func TestKillWalksToAProcessOutsideTheGroup(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip("needs perl")
	}
	source, output, err := ipc.OutputPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	command := shell(`perl -MPOSIX -e 'setsid; syswrite STDOUT, "up"; sleep 600' & wait`)
	command.Stdio[1] = output
	tree, err := StartTree(command, false)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	output.Close()
	_, _ = source.Read(make([]byte, 99))
	members, _ := tree.Members()
	if err := tree.Kill(time.Now().Add(time.Minute)); err != nil || len(members) != 2 {
		t.Fatalf("got %v with %d members", err, len(members))
	}
	if n, _ := source.Read(make([]byte, 99)); n > 0 { // It ends only when the last writer is gone.
		t.Error("the output goes on")
	}
}
