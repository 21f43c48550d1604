package engine

import (
	"errors"
	"sync/atomic"

	"github.com/timebox/timebox/internal/sys/ipc"
)

// A stream's buffer starts small and grows once it floods.
const (
	smallRead = 16 << 10
	largeRead = 1 << 20
)

// pump moves one stream from the command to the output and the host.
type pump struct {
	source source
	stream int
	output *output
	host   *Host
	buffer []byte
	// file names the channel as a process's open files do.
	file string
	// ear, once set, takes out the stacks that timebox has asked for.
	ear atomic.Pointer[ear]

	// abandon is closed when the copy may take no more time.
	abandon chan struct{}
	toCopy  chan []byte
	copied  chan error
	// finished is closed once the command's own output has been taken, and closed once the source is.
	finished, closed chan struct{}

	// These may be read once finished is closed.
	lost      int64
	copyError error
	heldOpen  bool
}

func newPump(source source, stream int, output *output, host *Host) *pump {
	return &pump{
		source: source, stream: stream, output: output, host: host, buffer: make([]byte, smallRead),
		abandon: make(chan struct{}), finished: make(chan struct{}), closed: make(chan struct{}),
	}
}

func (p *pump) run() {
	defer close(p.closed)
	defer p.source.Close()
	if p.host.Copy[p.stream] != nil {
		p.toCopy, p.copied = make(chan []byte), make(chan error, 1)
		go p.copy()
		defer close(p.toCopy)
	}
	readerGone := p.host.ReaderGone[p.stream]
	if readerGone != nil {
		go func() {
			select {
			case <-readerGone:
				p.source.Finish()
			case <-p.finished:
			}
		}()
	}
	err := p.follow()
	if ear := p.ear.Load(); ear != nil && p.copyError == nil {
		p.deliver(ear.flush())
	}
	p.heldOpen = errors.Is(err, ipc.ErrHeldOpen) && !isClosed(readerGone)
	close(p.finished)
	if p.heldOpen {
		p.source.Discard()
	}
}

// follow returns the error that ended the stream or its copy.
func (p *pump) follow() error {
	for p.copyError == nil {
		n, err := p.source.Read(p.buffer)
		if err != nil {
			return err
		}
		if ear := p.ear.Load(); ear != nil {
			p.deliver(ear.sift(p.buffer[:n]))
		} else {
			p.deliver(p.buffer[:n])
		}
		if n == smallRead && len(p.buffer) == smallRead {
			// stderr rarely floods, and a second large buffer is a twentieth of the memory budget.
			p.buffer = make([]byte, [2]int{Stdout: largeRead, Stderr: largeRead / 4}[p.stream])
			p.source.Widen(len(p.buffer))
		}
	}
	return p.copyError
}

func (p *pump) deliver(raw []byte) {
	if len(raw) == 0 {
		return
	}
	over := p.output.holdUp()
	defer over()
	// The record comes first, so that a slow pattern keeps nothing from it.
	if p.host.Tap != nil {
		p.host.Tap(p.stream, raw)
	}
	p.output.add(p.stream, raw)
	if p.toCopy == nil {
		return
	}
	if p.lost > 0 {
		p.lost += int64(len(raw))
		return
	}
	p.toCopy <- raw
	select {
	case p.copyError = <-p.copied:
	case <-p.abandon:
		// The writer still has the old buffer.
		p.lost, p.buffer = int64(len(raw)), make([]byte, len(p.buffer))
	}
}

// copy has a goroutine of its own, because a write to an inherited file cannot be interrupted.
func (p *pump) copy() {
	for raw := range p.toCopy {
		_, err := p.host.Copy[p.stream].Write(raw)
		p.copied <- err
	}
}
