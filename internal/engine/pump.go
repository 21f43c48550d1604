package engine

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/fds"
)

const (
	// A stream starts small and grows once it floods: large pipes count against a per-user quota.
	smallRead = 16 << 10
	largeRead = 1 << 20
)

// pump moves one stream from the command to the output and the host.
//
// The command's exit and the end of its stream are separate events, since a background child may
// hold the stream open. So the pump reads until it is told to finish, then takes what is there.
type pump struct {
	source *os.File
	fd     int
	stream int
	output *output
	host   *Host
	buffer []byte
	step   int

	// abandon is closed when the copy may take no more time.
	abandon  chan struct{}
	toCopy   chan []byte
	copied   chan error
	finished chan struct{}
	closed   chan struct{}

	// These may be read once finished is closed.
	lost, unexamined int64
	copyError        error
	heldOpen         bool
}

func newPump(fd, stream int, output *output, host *Host) *pump {
	return &pump{
		source: fds.Pollable(fd, "output"), fd: fd, stream: stream, output: output, host: host,
		abandon: make(chan struct{}), finished: make(chan struct{}), closed: make(chan struct{}),
	}
}

// finish makes the pump take what has been written so far, and then close finished.
func (p *pump) finish() { _ = p.source.SetReadDeadline(time.Unix(1, 0)) }

func (p *pump) run() {
	defer close(p.closed)
	defer p.source.Close()
	p.buffer = make([]byte, smallRead)
	if p.host.Copy[p.stream] != nil {
		p.toCopy, p.copied = make(chan []byte), make(chan error, 1)
		go p.copy()
		defer close(p.toCopy)
	}
	if gone := p.host.ReaderGone[p.stream]; gone != nil {
		go func() {
			select {
			case <-gone:
				p.finish()
			case <-p.finished:
			}
		}()
	}
	p.heldOpen = p.follow() && p.drain() && !isClosed(p.host.ReaderGone[p.stream])
	close(p.finished)
	if p.heldOpen {
		// A leftover process would die of SIGPIPE at its next write if nobody read.
		_ = p.source.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, p.source)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// follow reads until finish is called, and reports whether the stream is still open.
func (p *pump) follow() bool {
	reader, release := io.Reader(p.source), func() {}
	defer func() { release() }()
	for {
		n, err := reader.Read(p.buffer)
		if n == 0 {
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
		if !p.deliver(p.buffer[:n]) {
			return false
		}
		if n == smallRead && len(p.buffer) == smallRead {
			// stderr rarely floods, and a second large buffer is a twentieth of the memory budget.
			p.buffer = make([]byte, [2]int{Stdout: largeRead, Stderr: largeRead / 4}[p.stream])
			reader, release = fds.Flooded(p.source, p.fd, len(p.buffer))
		}
	}
}

// drain reads no more than the pipe can have held, since a leftover process may write for ever.
func (p *pump) drain() bool {
	for left := max(fds.PipeSize(p.fd), 128<<10); left >= 0; {
		n, err := unix.Read(p.fd, p.buffer)
		switch {
		case errors.Is(err, syscall.EINTR):
		case n <= 0:
			return errors.Is(err, syscall.EAGAIN)
		case !p.deliver(p.buffer[:n]):
			return false
		default:
			left -= n
		}
	}
	return true
}

// deliver reports whether the stream should stay open.
func (p *pump) deliver(raw []byte) bool {
	defer p.output.holdUp()()
	p.examine(raw)
	if p.host.Tap != nil {
		p.host.Tap(p.stream, raw)
	}
	if p.toCopy == nil {
		return true
	}
	if p.lost > 0 {
		p.lost += int64(len(raw))
		return true
	}
	p.toCopy <- raw
	select {
	case p.copyError = <-p.copied:
	case <-p.abandon:
		// The writer still has the old buffer.
		p.lost, p.buffer = int64(len(raw)), make([]byte, len(p.buffer))
	}
	return p.copyError == nil
}

// examine goes in small steps while a user's pattern is slow, so that it cannot outlast a limit.
func (p *pump) examine(raw []byte) {
	if !p.output.patterns {
		p.output.add(p.stream, raw)
		return
	}
	for len(raw) > 0 && !isClosed(p.abandon) {
		part, began := raw[:min(len(raw), max(p.step, smallRead))], time.Now()
		p.output.add(p.stream, part)
		if raw, p.step = raw[len(part):], min(2*len(part), largeRead/4); time.Since(began) > 5*time.Millisecond {
			p.step = 0
		}
	}
	p.unexamined += int64(len(raw))
}

// copy has a goroutine of its own, because a write to an inherited descriptor cannot be interrupted.
func (p *pump) copy() {
	for raw := range p.toCopy {
		_, err := p.host.Copy[p.stream].Write(raw)
		p.copied <- err
	}
}
