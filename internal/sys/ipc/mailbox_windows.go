package ipc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
)

// A mailbox is a name in a folder to which any of the user's processes can write while its owner
// reads. It is a file in which the reader notes its pid and a named pipe that only this user can
// open. A mailbox can be renamed while it is in use.

// MakeMailbox makes a mailbox, in a folder that only this user can read.
func MakeMailbox(path string) error {
	file, err := OpenRegular(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// Inbox is the reading end of a mailbox. It never reads as ended, whoever comes and goes.
type Inbox struct {
	*io.PipeReader
	mail *io.PipeWriter
	name string

	mu sync.Mutex
	// instances are those of the pipe that are open. It is nil after Close.
	instances map[*os.File]bool
}

// OpenInbox starts reading a mailbox.
func OpenInbox(path string) (*Inbox, error) {
	note, err := OpenRegular(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return nil, err
	}
	defer note.Close()
	i := &Inbox{name: newPipeName(), instances: map[*os.File]bool{}}
	i.PipeReader, i.mail = io.Pipe()
	first, err := i.listen(windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
	if err == nil {
		_, err = fmt.Fprintln(note, os.Getpid(), i.name)
	}
	if err != nil {
		_ = i.Close()
		return nil, err
	}
	go i.serve(first)
	return i, nil
}

// listen adds an instance, to which one writer can connect.
func (i *Inbox) listen(flags uint32) (*os.File, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.instances == nil {
		return nil, os.ErrClosed
	}
	raw, err := servePipe(i.name, windows.PIPE_ACCESS_INBOUND|flags, windows.PIPE_UNLIMITED_INSTANCES)
	if err != nil {
		return nil, err
	}
	instance := raw.pollable(i.name)
	i.instances[instance] = true
	return instance, nil
}

// serve makes the next instance before it reads from one, so that the pipe's name is never free.
func (i *Inbox) serve(instance *os.File) {
	if conn, err := instance.SyscallConn(); err == nil {
		_ = conn.Control(i.awaitWriter)
	}
	next, err := i.listen(0)
	for ; err != nil && !errors.Is(err, os.ErrClosed); next, err = i.listen(0) {
		time.Sleep(100 * time.Millisecond) // The system is short of memory or handles.
	}
	if err == nil {
		go i.serve(next)
	}
	_, _ = io.Copy(i.mail, instance)
	_ = instance.Close()
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.instances, instance)
}

// awaitWriter returns once an instance has had a writer, which may have left again, or is being closed.
func (i *Inbox) awaitWriter(instance uintptr) {
	event, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return
	}
	defer File(event).Close()
	// The low bit keeps the completion from the runtime's port. The kernel writes to this, so it must not move.
	wait := &windows.Overlapped{HEvent: event | 1}
	var pin runtime.Pinner
	pin.Pin(wait)
	defer pin.Unpin()
	// Closing an instance cancels the wait, but only one that has begun.
	i.mu.Lock()
	err = os.ErrClosed
	if i.instances != nil {
		err = windows.ConnectNamedPipe(windows.Handle(instance), wait)
	}
	i.mu.Unlock()
	if errors.Is(err, windows.ERROR_IO_PENDING) {
		defer sys.BeforeBlocking().Stop()
		_, _ = windows.WaitForSingleObject(event, windows.INFINITE)
	}
}

// ContinueOnMail does nothing: no signal stops a process here.
func (*Inbox) ContinueOnMail() {}

// Close ends the reading, and makes the mailbox one that nobody reads.
func (i *Inbox) Close() error {
	i.mu.Lock()
	instances := i.instances
	i.instances = nil
	i.mu.Unlock()
	for instance := range instances {
		_ = instance.Close()
	}
	return i.PipeReader.Close()
}
