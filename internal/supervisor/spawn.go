package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/role"
	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/tree"
)

// Process is the front's handle on a supervisor.
type Process struct {
	pid      int
	link     *link
	guardian tree.Guardian
}

// Attach returns the handle on a foreground supervisor that package early has started.
func Attach(pid, link int) *Process { return &Process{pid: pid, link: newLink(link)} }

// SpawnForeground starts a supervisor that shares this process's stdio.
func SpawnForeground() (*Process, error) { return start(spawn.NewGroup, [3]bool{true, true, true}) }

// SpawnDetached starts a supervisor in a session of its own, without stdin or stderr. With
// keepStdout it can still print an envelope if this process is killed.
func SpawnDetached(keepStdout bool) (*Process, error) {
	return start(spawn.NewSession, [3]bool{1: keepStdout})
}

func start(placement spawn.Placement, shared [3]bool) (*Process, error) {
	stdio := [3]int{0, 1, 2}
	if slices.Contains(shared[:], false) {
		null, err := fds.OpenNull()
		if err != nil {
			return nil, fmt.Errorf("cannot open /dev/null: %w", err)
		}
		defer unix.Close(null)
		for fd := range stdio {
			if !shared[fd] {
				stdio[fd] = null
			}
		}
	}
	pid, link, err := role.SpawnSupervisor(stdio, placement)
	if err != nil {
		return nil, fmt.Errorf("cannot start the supervisor: %w", err)
	}
	return Attach(pid, link), nil
}

// Dismiss ends a supervisor that was never given a request.
func (p *Process) Dismiss() {
	_ = syscall.Kill(p.pid, syscall.SIGKILL)
	p.reap()
	_ = p.link.file.Close()
}

func (p *Process) reap() (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(p.pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}
