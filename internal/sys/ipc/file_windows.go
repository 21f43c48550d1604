package ipc

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/term"

	"github.com/timebox/timebox/internal/sys"
)

// A File is a handle here. Those are multiples of four, which leaves 0, 1 and 2 for the standard files.

var compareObjectHandles = windows.NewLazySystemDLL("kernelbase.dll").NewProc("CompareObjectHandles")

// FileOf returns the File behind f, which must stay open while that is used.
func FileOf(f *os.File) File {
	if f.Fd() == 0 {
		return NoFile
	}
	return File(f.Fd())
}

// standard returns nil for any other file. Package os turns UTF-8 into what a console takes, and
// kills nobody for a broken pipe here.
func (f File) standard() (file *os.File, slot uint32) {
	switch f {
	case Stdin:
		return os.Stdin, windows.STD_INPUT_HANDLE
	case Stdout:
		return os.Stdout, windows.STD_OUTPUT_HANDLE
	case Stderr:
		return os.Stderr, windows.STD_ERROR_HANDLE
	}
	return nil, 0
}

// Handle is for the other packages of the system layer. It is 0 for a file that is not open.
func (f File) Handle() windows.Handle {
	handle := windows.Handle(f)
	if _, slot := f.standard(); slot != 0 {
		handle, _ = windows.GetStdHandle(slot)
	}
	if handle == windows.InvalidHandle {
		return 0 // That value also stands for this process.
	}
	return handle
}

// Read blocks until there is something.
func (f File) Read(p []byte) (int, error) {
	defer sys.BeforeBlocking().Stop()
	for {
		var n uint32
		err := windows.ReadFile(f.Handle(), p, &n, nil)
		switch {
		case n > 0:
			return int(n), nil
		case err != nil && !errors.Is(err, windows.ERROR_BROKEN_PIPE) && !errors.Is(err, windows.ERROR_HANDLE_EOF):
			return 0, err
		case err != nil || !f.IsPipe() || !f.hasWriter():
			return 0, io.EOF
		}
	}
}

// Write blocks until all is written.
func (f File) Write(p []byte) (written int, err error) {
	defer sys.BeforeBlocking().Stop()
	if file, slot := f.standard(); slot != 0 {
		return file.Write(p)
	}
	return windows.Write(f.Handle(), p)
}

// IsReaderGone reports whether a write failed because its reader has left.
func IsReaderGone(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE) ||
		errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}

// Close closes a file of our own.
func (f File) Close() {
	if f > Stderr {
		_ = windows.CloseHandle(windows.Handle(f))
	}
}

func (f File) kind() uint32 {
	kind, _ := windows.GetFileType(f.Handle())
	return kind
}

// onDisk reports false for anything but a file on a disk.
func (f File) onDisk() (info windows.ByHandleFileInformation, ok bool) {
	ok = f.kind() == windows.FILE_TYPE_DISK && windows.GetFileInformationByHandle(f.Handle(), &info) == nil
	return info, ok
}

// Same reports whether both lead to one file, as after 2>&1.
func (f File) Same(other File) bool {
	a, aOnDisk := f.onDisk()
	b, bOnDisk := other.onDisk()
	if aOnDisk && bOnDisk {
		return a.VolumeSerialNumber == b.VolumeSerialNumber &&
			a.FileIndexHigh == b.FileIndexHigh && a.FileIndexLow == b.FileIndexLow
	}
	same, _, _ := compareObjectHandles.Call(uintptr(f.Handle()), uintptr(other.Handle()))
	return same != 0 || f.isConsole() && other.isConsole()
}

// IsPipe reports whether the file is a pipe or a socket, and so leads to another program.
func (f File) IsPipe() bool { return f.kind() == windows.FILE_TYPE_PIPE }

func (f File) isConsole() bool {
	return f.kind() == windows.FILE_TYPE_CHAR && term.IsTerminal(int(f.Handle()))
}

// IsTerminal reports whether an output is a console that takes escape sequences, and asks it to take them.
func (f File) IsTerminal() bool {
	var mode uint32
	if !f.isConsole() || windows.GetConsoleMode(f.Handle(), &mode) != nil {
		return false
	}
	err := windows.SetConsoleMode(f.Handle(), mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	return err == nil
}

// Width is a terminal's number of columns, or 0.
func (f File) Width() int {
	width, _, _ := term.GetSize(int(f.Handle()))
	return width
}

// HasInput reports whether f is a regular file or a pipe with something in it to read.
func (f File) HasInput() bool {
	if !f.IsPipe() {
		info, ok := f.onDisk()
		return ok && info.FileSizeHigh|info.FileSizeLow != 0
	}
	waiting := make(chan int, 1)
	go func() {
		n, _ := f.peek()
		waiting <- n
	}()
	select {
	case n := <-waiting:
		return n > 0
	case <-time.After(lockTimeout):
		return false
	}
}

// lockTimeout bounds a call on an inherited file. It waits its turn behind any read or write of that
// file that is blocked, in whichever process.
const lockTimeout = 100 * time.Millisecond

// ReaderGone never fires: only a write shows that a pipe's reader has left.
func (File) ReaderGone() (gone <-chan struct{}, stop func()) { return nil, func() {} }

// OpenNull opens the file that is always empty and takes any write.
func OpenNull() (File, error) {
	return open(os.DevNull, windows.GENERIC_READ|windows.GENERIC_WRITE, windows.OPEN_EXISTING, 0)
}

// open shares the file with everyone, so that it can be renamed and removed while it is open.
func open(path string, access, disposition, flags uint32) (File, error) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return NoFile, err
	}
	handle, err := windows.CreateFile(name, access, shareAll, nil, disposition, flags, 0)
	return File(handle), err
}

// Release lets go of what standard files lead to.
func Release(files ...File) {
	for _, f := range files {
		file, slot := f.standard()
		_ = windows.SetStdHandle(slot, 0)
		closed := make(chan error, 1)
		go func() { closed <- file.Close() }()
		select {
		case <-closed:
		case <-time.After(lockTimeout):
		}
	}
}

// Inherited is empty: a child gets the three standard files, and no other.
func Inherited() []File { return nil }

// CloseInherited has nothing to close.
func CloseInherited([]File) {}
