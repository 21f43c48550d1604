//go:build darwin || standin

package ipc

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// pipe returns a blocking, close-on-exec pipe. It keeps forks out until both ends are marked.
func pipe() (reader, writer File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	err = unix.Pipe(ends[:])
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return File(ends[0]), File(ends[1]), err
}

// newRelay returns the pipe as it is: macOS sizes its pipes itself, and has no splice.
func newRelay(source *os.File, _ File, _ int) (reader io.Reader, release func()) {
	return source, func() {}
}

// ReserveQuota has nothing to reserve.
func ReserveQuota() (release func(), ok bool) { return func() {}, false }

// Enlarge does nothing: macOS sizes its pipes itself.
func Enlarge(...File) {}

func resize(File, int) error { return errors.ErrUnsupported }

const peeksAtPipes = false

func peekAtPipe(File, []byte) (int, error) { return 0, errors.ErrUnsupported }

// pipeSize returns 0: macOS does not tell.
func pipeSize(File) int { return 0 }

// continueOnInput does nothing: macOS cannot choose the signal that input raises.
func continueOnInput(File) {}
