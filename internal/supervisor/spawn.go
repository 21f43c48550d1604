package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/tree"
)

// linkFlag, as the only argument, makes the binary a supervisor. Its value is the link's descriptor.
const linkFlag = "--supervisor-link="

// LinkIn returns the link's descriptor if args are those of a supervisor.
func LinkIn(args []string) (fd int, ok bool) {
	if len(args) != 2 || !strings.HasPrefix(args[1], linkFlag) {
		return 0, false
	}
	fd, err := strconv.Atoi(args[1][len(linkFlag):])
	return fd, err == nil
}

// Process is the front's handle on a supervisor.
type Process struct {
	pid      int
	link     *link
	guardian tree.Guardian
}

// SpawnForeground starts a supervisor that shares this process's stdio, and makes this process the
// guardian of its tree. The supervisor waits for Run, so it can start up while flags are parsed.
func SpawnForeground() (*Process, error) {
	guardian := tree.NewGuardian()
	p, err := spawn(tree.NewGroup, [3]bool{true, true, true})
	if err == nil {
		p.guardian = guardian
	}
	return p, err
}

// SpawnDetached starts a supervisor in a session of its own, without stdin or stderr. With
// keepStdout it can still print an envelope if this process is killed.
func SpawnDetached(keepStdout bool) (*Process, error) {
	return spawn(tree.NewSession, [3]bool{1: keepStdout})
}

func spawn(placement tree.Placement, shared [3]bool) (*Process, error) {
	ends, err := fds.SocketPair()
	if err != nil {
		return nil, fmt.Errorf("cannot start the supervisor: %w", err)
	}
	defer unix.Close(ends[1])
	command := tree.Command{
		Args: []string{"timebox", linkFlag + strconv.Itoa(ends[1])}, Env: os.Environ(),
		Stdio: [3]int{0, 1, 2}, Pass: ends[1], Placement: placement,
	}
	for i := range shared {
		if !shared[i] && err == nil {
			if command.Stdio[i], err = fds.OpenNull(); err == nil {
				defer unix.Close(command.Stdio[i])
			}
		}
	}
	pid := 0
	if err == nil {
		pid, err = spawnSelf(command)
	}
	if err != nil {
		_ = unix.Close(ends[0])
		return nil, fmt.Errorf("cannot start the supervisor: %w", err)
	}
	return &Process{pid: pid, link: newLink(ends[0])}, nil
}

// spawnSelf falls back on the other ways to find this binary, for when it has been deleted or there is no /proc.
func spawnSelf(command tree.Command) (pid int, err error) {
	executable, _ := os.Executable()
	for _, command.Path = range []string{executable, "/proc/self/exe", os.Args[0]} {
		if command.Path != "" {
			if pid, err = tree.Spawn(command); !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.EACCES) {
				break
			}
		}
	}
	return pid, err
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

func (p *Process) request(r Request) error {
	encoded, err := r.encode()
	if err != nil {
		p.Dismiss()
		return err
	}
	p.link.send(sayRun, encoded)
	return nil
}
