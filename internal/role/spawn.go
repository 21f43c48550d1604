package role

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"github.com/timebox/timebox/internal/spawn"
)

// SpawnSupervisor starts this binary again as a supervisor, and returns our end of the link to it.
func SpawnSupervisor(stdio [3]int, placement spawn.Placement) (pid, link int, err error) {
	ends, err := socketPair()
	if err != nil {
		return 0, 0, err
	}
	defer syscall.Close(ends[1])
	command := spawn.Command{
		Args: []string{"timebox", linkFlag + strconv.Itoa(ends[1])}, Env: os.Environ(),
		Stdio: stdio, Pass: ends[1], Placement: placement,
	}
	// The later ways are for a binary that has been deleted, and for a system without /proc.
	executable, _ := os.Executable()
	for _, command.Path = range []string{executable, "/proc/self/exe", os.Args[0]} {
		if command.Path == "" {
			continue
		}
		if pid, err = command.Start(); err == nil {
			return pid, ends[0], nil
		} else if !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.EACCES) {
			break
		}
	}
	_ = syscall.Close(ends[0])
	return 0, 0, err
}

// socketPair keeps forks out until both ends are close-on-exec.
func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, err
}
