package fds

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Flooded returns a faster reader for a pollable pipe that carries a lot, and a function that releases it.
//
// A plain read holds the pipe's lock while it copies, and so stalls the writer. This reader moves the
// pages to a private pipe, which copies nothing, and reads them from there.
func Flooded(pipe *os.File, fd, readSize int) (reader io.Reader, release func()) {
	const largePipe = 1 << 20
	conn, err := pipe.SyscallConn()
	if err != nil || PipeSize(fd) == 0 {
		return pipe, func() {}
	}
	r := &relay{pipe: pipe, conn: conn}
	if r.out, r.in, err = Pipe(); err != nil {
		return pipe, func() {}
	}
	// A user's quota may refuse these, which only costs speed.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, largePipe)
	_, _ = unix.FcntlInt(uintptr(r.in), unix.F_SETPIPE_SZ, readSize)
	return r, func() {
		_ = unix.Close(r.in)
		_ = unix.Close(r.out)
	}
}

type relay struct {
	pipe    *os.File
	conn    syscall.RawConn
	in, out int
}

func (r *relay) Read(p []byte) (int, error) {
	var moved int
	err := r.conn.Read(func(fd uintptr) bool {
		n, err := unix.Splice(int(fd), nil, r.in, nil, len(p), unix.SPLICE_F_NONBLOCK)
		moved = int(n)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if err != nil || moved <= 0 {
		return r.pipe.Read(p) // It reports the end or the deadline, and works where splice is forbidden.
	}
	read := 0
	for read < moved {
		n, err := unix.Read(r.out, p[read:moved])
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return read, err
		}
		read += max(n, 0)
	}
	return read, nil
}
