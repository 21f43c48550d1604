//go:build unix

package ipc

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A mailbox is a name in a folder to which any of the user's processes can write while its owner
// reads. It is a FIFO: unlike Unix sockets, those work under any path length and in sandboxes that
// forbid connect. A mailbox can be renamed while it is in use.

// MakeMailbox makes a mailbox that only this user can use.
func MakeMailbox(path string) error { return unix.Mkfifo(path, 0o600) }

func openMailbox(path string, flags int) (File, error) {
	f, err := open(path, flags|unix.O_NONBLOCK)
	switch {
	case errors.Is(err, unix.ENXIO):
		return NoFile, ErrNoReader
	case err != nil:
		return NoFile, err
	case f.kind() != unix.S_IFIFO:
		f.Close()
		return NoFile, errors.New(path + " is not a FIFO")
	}
	return f, nil
}

// Inbox is the reading end of a mailbox. It never reads as ended, whoever comes and goes.
type Inbox struct {
	*os.File
	raw File
}

// OpenInbox starts reading a mailbox.
func OpenInbox(path string) (*Inbox, error) {
	f, err := openMailbox(path, unix.O_RDWR)
	if err != nil {
		return nil, err
	}
	return &Inbox{File: f.pollable(path), raw: f}, nil
}

// ContinueOnMail has mail wake this process if a signal has stopped it, where the system can do that.
func (i *Inbox) ContinueOnMail() { continueOnInput(i.raw) }

// Outbox is a writing end of a mailbox.
type Outbox struct {
	file *os.File
	raw  File
}

// OpenOutbox fails with ErrNoReader if the mailbox is not being read.
func OpenOutbox(path string) (*Outbox, error) {
	f, err := openMailbox(path, unix.O_WRONLY)
	if err != nil {
		return nil, err
	}
	return &Outbox{file: f.pollable(path), raw: f}, nil
}

// Send waits no longer than timeout for room. A short message is never mixed with another's.
func (o *Outbox) Send(message []byte, timeout time.Duration) error {
	_ = o.file.SetWriteDeadline(time.Now().Add(timeout))
	// macOS does not wake the reader for a write that fits only in part, which one of PIPE_BUF never does.
	const pipeBuf = 512
	for piece := range slices.Chunk(message, pipeBuf) {
		_, err := o.file.Write(piece)
		if err != nil {
			return err
		}
	}
	return nil
}

// Nudge sends one byte if there is room for it, and reports whether the reader is still there.
func (o *Outbox) Nudge() bool {
	_, err := unix.Write(int(o.raw), []byte{'.'})
	return !IsReaderGone(err)
}

// Close lets go of the mailbox.
func (o *Outbox) Close() { _ = o.file.Close() }
