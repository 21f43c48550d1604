//go:build !standin

package ipc

import (
	"io"

	"golang.org/x/sys/unix"
)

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

const peeksAtPipes = true

// peekAtPipe is [File.peek] for a pipe, whose content can only be copied to another.
func peekAtPipe(f File, buffer []byte) (int, error) {
	reader, writer, err := pipe()
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	defer writer.Close()
	n, err := unix.Tee(int(f), int(writer), len(buffer), unix.SPLICE_F_NONBLOCK)
	if err != nil {
		return 0, err
	}
	return io.ReadFull(reader, buffer[:n])
}

// continueOnInput has the kernel send this process CONT whenever something is written to the pipe.
func continueOnInput(f File) {
	_, err := unix.FcntlInt(uintptr(f), unix.F_SETSIG, int(unix.SIGCONT))
	if err == nil {
		_, _ = unix.FcntlInt(uintptr(f), unix.F_SETOWN, unix.Getpid())
		_, _ = unix.FcntlInt(uintptr(f), unix.F_SETFL, unix.O_NONBLOCK|unix.O_ASYNC)
	}
}
