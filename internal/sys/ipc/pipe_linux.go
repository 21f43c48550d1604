//go:build !standin

package ipc

import "golang.org/x/sys/unix"

// pipe returns a blocking, close-on-exec pipe.
func pipe() (reader, writer File, err error) {
	var ends [2]int
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return File(ends[0]), File(ends[1]), err
}

// pipeSize returns a pipe's capacity, or 0 if that is unknown.
func pipeSize(f File) int {
	size, _ := unix.FcntlInt(uintptr(f), unix.F_GETPIPE_SZ, 0)
	return max(0, size)
}

// continueOnInput has the kernel send this process CONT whenever something is written to the pipe.
func continueOnInput(f File) {
	_, err := unix.FcntlInt(uintptr(f), unix.F_SETSIG, int(unix.SIGCONT))
	if err == nil {
		_, _ = unix.FcntlInt(uintptr(f), unix.F_SETOWN, unix.Getpid())
		_, _ = unix.FcntlInt(uintptr(f), unix.F_SETFL, unix.O_NONBLOCK|unix.O_ASYNC)
	}
}
