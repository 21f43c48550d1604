//go:build unix

package ipc

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// recording is what commands have read from a pipe. The chunks belong to the feeder while one runs.
type recording struct {
	chunks [][]byte
	size   atomic.Int64
}

func (r *recording) add(chunk []byte) {
	r.chunks = append(r.chunks, append([]byte(nil), chunk...))
	if r.size.Add(int64(len(chunk))) > MaxReplay {
		r.chunks = nil
	}
}

// feeder gives one command a recording, and then the rest of its source.
//
// It shows the command a copy of the source's next bytes, and takes them from the source only once the
// command has read them. So a loop around the call keeps the input that the command does not want.
type feeder struct {
	source File
	taken  *recording
	// reader is the command's end of a pipe, and writer ours.
	reader, writer File
	// Closing stopper makes stopped readable.
	stopped, stopper File
	done             chan struct{}
}

func startFeeder(source File, taken *recording) (f *feeder, err error) {
	f = &feeder{source: source, taken: taken, done: make(chan struct{})}
	f.reader, f.writer, err = pipe()
	if err != nil {
		return nil, err
	}
	f.stopped, f.stopper, err = pipe()
	if err != nil {
		f.reader.Close()
		f.writer.Close()
		return nil, err
	}
	// A pipe of one page polls as writable exactly when it is empty.
	_ = resize(f.writer, os.Getpagesize())
	_ = unix.SetNonblock(int(f.writer), true)
	go f.feed()
	return f, nil
}

// stop reports false if the feeder is stuck in a read, and so still owns the recording.
func (f *feeder) stop() bool {
	f.stopper.Close()
	select {
	case <-f.done:
	case <-time.After(feederTimeout):
		return false
	}
	f.reader.Close()
	f.stopped.Close()
	return true
}

func (f *feeder) feed() {
	defer close(f.done)
	defer f.writer.Close()
	for _, chunk := range f.taken.chunks {
		if f.give(chunk) < len(chunk) {
			return
		}
	}
	buffer := make([]byte, 64<<10)
	for f.await(f.source, unix.POLLIN, -1) {
		n, err := f.source.peek(buffer)
		peeked := err == nil || errors.Is(err, unix.EAGAIN)
		if !peeked {
			n, _ = f.source.Read(buffer)
		}
		if errors.Is(err, unix.EAGAIN) {
			continue // Another reader was quicker.
		} else if n <= 0 {
			return
		}
		read := f.give(buffer[:n])
		if peeked {
			n, _ = io.ReadFull(f.source, buffer[:read])
		}
		f.taken.add(buffer[:n])
	}
}

// give returns how much of the chunk the command has read, which is all of it unless the feeder was stopped.
func (f *feeder) give(chunk []byte) (read int) {
	written := 0
	for written < len(chunk) && f.await(f.writer, unix.POLLOUT, -1) {
		n, _ := unix.Write(int(f.writer), chunk[written:])
		written += max(n, 0)
	}
	// Where a pipe cannot be made that small, it polls as writable too soon, and is looked at again after a pause.
	for pause := time.Millisecond; f.await(f.writer, unix.POLLOUT, -1) && f.reader.unread() > 0; {
		f.await(NoFile, 0, pause)
		pause = min(2*pause, 50*time.Millisecond)
	}
	return max(0, written-f.reader.unread())
}

// await waits for an event on the file, or for the timeout if that is not negative. It reports false once
// the feeder is stopped.
func (f *feeder) await(file File, event int16, timeout time.Duration) bool {
	defer sys.BeforeBlocking().Stop()
	polled := []unix.PollFd{{Fd: int32(file), Events: event}, {Fd: int32(f.stopped), Events: unix.POLLIN}}
	milliseconds := -1
	if timeout >= 0 {
		milliseconds = int(timeout.Milliseconds())
	}
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll(polled, milliseconds)
	}
	return polled[1].Revents == 0
}

// peek copies the next bytes of a pipe or a socket, and leaves them there. It returns 0 at the end.
func (f File) peek(buffer []byte) (int, error) {
	if f.kind() == unix.S_IFSOCK {
		n, _, _, _, err := unix.Recvmsg(int(f), buffer, nil, unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return n, err
	}
	return peekAtPipe(f, buffer)
}
