//go:build unix

package ipc

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// MaxReplay is how much of a pipe a Replay keeps.
const MaxReplay = 64 << 20

// feederPatience is for a read that blocks, since another reader of the pipe has taken what a poll had shown.
const feederPatience = time.Second

// Replay gives several commands in turn the same input. A file is rewound for each, and what is taken
// from a pipe is kept in memory. A terminal or another device is shared as it is.
type Replay struct {
	source File
	start  int64
	// taken is what has been read from a pipe, in chunks. It belongs to the feeder while that runs.
	taken    [][]byte
	size     int
	overflow atomic.Bool
	// These are set while a command is being fed.
	reader File
	writer *os.File
	stop   atomic.Bool
	fed    chan struct{}
}

// NewReplay starts from where source stands.
func NewReplay(source File) *Replay {
	r := &Replay{source: source}
	r.start, _ = unix.Seek(int(source), 0, io.SeekCurrent)
	return r
}

// Repeatable reports false once a pipe has given more than MaxReplay.
func (r *Replay) Repeatable() bool { return !r.overflow.Load() }

// Next returns the input for the next command. The previous one must be over.
func (r *Replay) Next() (File, error) {
	if r.source.kind() == unix.S_IFREG {
		_, err := unix.Seek(int(r.source), r.start, io.SeekStart)
		return r.source, err
	}
	if !r.source.IsPipe() {
		return r.source, nil
	}
	if r.fed != nil {
		r.Close()
		select {
		case <-r.fed:
		case <-time.After(feederPatience):
			return NoFile, errors.New("another process is reading the same stdin")
		}
	}
	if !r.Repeatable() {
		return NoFile, errors.New("too much of stdin has been read to repeat it")
	}
	reader, writer, err := pipe()
	if err != nil {
		return NoFile, err
	}
	r.reader, r.writer, r.fed = reader, writer.pollable("stdin"), make(chan struct{})
	r.stop.Store(false)
	go r.feed(r.writer, r.fed)
	return reader, nil
}

func (r *Replay) feed(writer *os.File, fed chan<- struct{}) {
	defer close(fed)
	defer writer.Close()
	for _, chunk := range r.taken {
		if _, err := writer.Write(chunk); err != nil {
			return
		}
	}
	buffer := make([]byte, 64<<10)
	for r.awaitInput() {
		n, err := r.source.Read(buffer)
		if n <= 0 || err != nil {
			return
		}
		r.keep(buffer[:n])
		if _, err := writer.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// awaitInput polls, since a read of an inherited file cannot be interrupted. It reports false after Close.
func (r *Replay) awaitInput() bool {
	const patience = 30 * time.Millisecond
	for ready := 0; !r.stop.Load(); {
		if ready > 0 {
			return true
		}
		ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(r.source), Events: unix.POLLIN}}, int(patience.Milliseconds()))
	}
	return false
}

func (r *Replay) keep(chunk []byte) {
	r.size += len(chunk)
	if r.size > MaxReplay {
		r.taken = nil
		r.overflow.Store(true)
		return
	}
	r.taken = append(r.taken, append([]byte(nil), chunk...))
}

// Close ends the feeding of the present command. It leaves the source open.
func (r *Replay) Close() {
	if r.writer != nil {
		r.stop.Store(true)
		_ = r.writer.Close()
		r.reader.Close()
		r.writer = nil
	}
}

// OpenIdle returns an input that gives nothing, and does not end until held is closed.
func OpenIdle() (input, held File, err error) { return pipe() }
