package ipc

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/windows"
)

// Outbox is a writing end of a mailbox.
type Outbox struct {
	file *os.File
	// sent counts the bytes of all messages.
	sent int
	// nudges counts those that no byte has been sent for.
	nudges     atomic.Int64
	readerGone atomic.Bool
}

// OpenOutbox fails with ErrNoReader if the mailbox is not being read.
func OpenOutbox(path string) (*Outbox, error) {
	note, err := OpenRegular(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	var reader, server uint32
	var name string
	_, err = fmt.Fscanln(bufio.NewReader(note), &reader, &name)
	_ = note.Close()
	if err != nil {
		return nil, ErrNoReader
	}
	pipe, err := dial(name)
	if err != nil {
		return nil, err
	}
	// Once the reader is gone, anyone can make a pipe of that name.
	err = windows.GetNamedPipeServerProcessId(pipe.Handle(), &server)
	if err != nil || server != reader {
		pipe.Close()
		return nil, ErrNoReader
	}
	return &Outbox{file: pipe.pollable(path)}, nil
}

// dial waits out the moment between one writer's coming and the next instance.
func dial(name string) (File, error) {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		pipe, err := open(pipeFolder+name, windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES,
			windows.OPEN_EXISTING, windows.FILE_FLAG_OVERLAPPED|anonymously)
		if errors.Is(err, os.ErrNotExist) {
			return NoFile, ErrNoReader
		} else if !errors.Is(err, windows.ERROR_PIPE_BUSY) || time.Now().After(deadline) {
			return pipe, err
		}
	}
}

// Send waits for room no longer than timeout. A short message is never mixed with another's.
func (o *Outbox) Send(message []byte, timeout time.Duration) error {
	// A deadline also fails a write that has room, if this thread is kept waiting for long enough.
	o.sent += len(message)
	if o.sent > pipeCapacity {
		_ = o.file.SetWriteDeadline(time.Now().Add(timeout))
	}
	_, err := o.file.Write(message)
	return err
}

// Nudge has one byte sent, and reports whether the reader was still there for the last. It never blocks.
func (o *Outbox) Nudge() bool {
	if o.nudges.Add(1) == 1 {
		go o.sendNudges()
	}
	return !o.readerGone.Load()
}

// sendNudges sends one byte for all the nudges that have come since the last.
func (o *Outbox) sendNudges() {
	for owed := o.nudges.Load(); owed > 0; owed = o.nudges.Add(-owed) {
		_, err := o.file.Write([]byte{'.'})
		o.readerGone.Store(err != nil)
	}
}

// Close lets go of the mailbox.
func (o *Outbox) Close() { _ = o.file.Close() }
