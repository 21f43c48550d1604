//go:build !standin

package ipc

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// newRelay returns a faster reader for a pollable pipe that carries a lot, and a function that releases it.
//
// A plain read holds the pipe's lock while it copies, and so stalls the writer. This reader moves the
// pages to a private pipe, which copies nothing, and reads them from there.
func newRelay(source *os.File, fd File, readSize int) (reader io.Reader, release func()) {
	conn, err := source.SyscallConn()
	if err != nil || pipeSize(fd) == 0 {
		return source, func() {}
	}
	r := &relay{source: source, conn: conn}
	r.out, r.in, err = pipe()
	if err != nil {
		return source, func() {}
	}
	if releaseQuota, ok := ReserveQuota(); ok {
		_ = resize(r.in, readSize) // A small one only costs speed.
		releaseQuota()
	}
	return r, func() {
		r.in.Close()
		r.out.Close()
	}
}

type relay struct {
	source  *os.File
	conn    syscall.RawConn
	in, out File
}

func (r *relay) Read(p []byte) (int, error) {
	var moved int
	err := r.conn.Read(func(fd uintptr) bool {
		n, err := unix.Splice(int(fd), nil, int(r.in), nil, len(p), unix.SPLICE_F_NONBLOCK)
		moved = int(n)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if err != nil || moved <= 0 {
		return r.source.Read(p) // It reports the end or the deadline, and works where splice is forbidden.
	}
	read := 0
	for read < moved {
		n, err := unix.Read(int(r.out), p[read:moved])
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return read, err
		}
		read += max(n, 0)
	}
	return read, nil
}
