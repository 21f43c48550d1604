package fds

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Pipe returns a blocking, close-on-exec pipe. It keeps forks out until both ends are marked.
func Pipe() (reader, writer int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err = unix.Pipe(ends[:]); err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends[0], ends[1], err
}

// Flooded returns the pipe as it is: macOS sizes its pipes itself, and has no splice.
func Flooded(pipe *os.File, _, _ int) (reader io.Reader, release func()) { return pipe, func() {} }

// PipeSize returns 0: macOS does not tell.
func PipeSize(int) int { return 0 }
