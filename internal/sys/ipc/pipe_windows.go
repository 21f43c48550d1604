package ipc

import (
	"crypto/rand"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	pipeFolder   = `\\.\pipe\`
	pipeCapacity = 128 << 10
	// anonymously keeps the server of a pipe from acting as its client.
	anonymously = windows.SECURITY_SQOS_PRESENT | windows.SECURITY_ANONYMOUS
)

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// peek returns how much waits in a pipe. It fails once that is empty and has no writer.
func (f File) peek() (int, error) {
	var waiting uint32
	ok, _, err := peekNamedPipe.Call(uintptr(f.Handle()), 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0)
	if ok == 0 {
		return 0, err
	}
	return int(waiting), nil
}

// hasWriter tells the end of a pipe from a write of no bytes, which reads the same.
func (f File) hasWriter() bool {
	_, err := f.peek()
	return err == nil
}

// pollable wraps an overlapped file of our own so that its reads and writes take deadlines and hold no thread.
func (f File) pollable(name string) *os.File { return os.NewFile(uintptr(f), name) }

func newPipeName() string { return "timebox-" + rand.Text() }

// servePipe makes an overlapped instance of a named pipe, which only this user can reach, from this machine.
func servePipe(name string, mode, instances uint32) (File, error) {
	access, err := userOnly("")
	if err != nil {
		return NoFile, err
	}
	handle, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(pipeFolder+name), mode|windows.FILE_FLAG_OVERLAPPED,
		windows.PIPE_REJECT_REMOTE_CLIENTS, instances, pipeCapacity, pipeCapacity, 0, access)
	return File(handle), err
}

// pipe returns both ends of a new pipe; mode is for ours, and the rest for theirs. It has a name only
// because an anonymous one cannot be overlapped. Its single instance is taken at once, or this fails.
func pipe(mode, access, flags uint32) (ours, theirs File, err error) {
	name := newPipeName()
	ours, err = servePipe(name, mode|windows.FILE_FLAG_FIRST_PIPE_INSTANCE, 1)
	if err != nil {
		return NoFile, NoFile, err
	}
	theirs, err = open(pipeFolder+name, access, windows.OPEN_EXISTING, flags)
	if err != nil {
		ours.Close()
		return NoFile, NoFile, err
	}
	return ours, theirs, nil
}

// inputPipe returns the end that a command reads, and ours.
func inputPipe() (reader, writer File, err error) {
	writer, reader, err = pipe(windows.PIPE_ACCESS_OUTBOUND, windows.GENERIC_READ|windows.FILE_WRITE_ATTRIBUTES, 0)
	return reader, writer, err
}

// OpenIdle returns an input that gives nothing, and does not end until held is closed.
func OpenIdle() (input, held File, err error) { return inputPipe() }

// NewLink returns the two ends of a stream. The second is for a child to inherit; see [OpenLink].
func NewLink() (ours io.ReadWriteCloser, theirs File, err error) {
	end, theirs, err := pipe(windows.PIPE_ACCESS_DUPLEX,
		windows.GENERIC_READ|windows.GENERIC_WRITE, windows.FILE_FLAG_OVERLAPPED)
	if err != nil {
		return nil, NoFile, err
	}
	return OpenLink(end), theirs, nil
}

// OpenLink takes over an inherited end of a link, and keeps it from this process's own children.
func OpenLink(end File) io.ReadWriteCloser {
	windows.CloseOnExec(end.Handle())
	return end.pollable("link")
}
