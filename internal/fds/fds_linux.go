package fds

import "golang.org/x/sys/unix"

// Pipe returns a blocking, close-on-exec pipe.
func Pipe() (reader, writer int, err error) {
	var ends [2]int
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends[0], ends[1], err
}

// PipeSize returns a pipe's capacity, or 0 if that is unknown.
func PipeSize(fd int) int {
	size, _ := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
	return max(0, size)
}
