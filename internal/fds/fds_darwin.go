package fds

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// closeOnExec keeps forks out until both new descriptors are marked.
func closeOnExec(create func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := create()
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

// Pipe returns a blocking, close-on-exec pipe.
func Pipe() (reader, writer int, err error) {
	ends, err := closeOnExec(func() (ends [2]int, err error) {
		err = unix.Pipe(ends[:])
		return ends, err
	})
	return ends[0], ends[1], err
}

// SocketPair returns two connected, close-on-exec stream sockets.
func SocketPair() ([2]int, error) {
	return closeOnExec(func() ([2]int, error) { return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
}

// GrowPipe does nothing: macOS sizes its pipes itself.
func GrowPipe(_, _ int) {}

// PipeSize returns 0: macOS does not tell.
func PipeSize(int) int { return 0 }
