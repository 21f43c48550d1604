package engine

import (
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// openPTY returns a terminal that changes no byte, as two close-on-exec descriptors.
func openPTY() (reader, writer int, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return 0, 0, err
	}
	defer master.Close()
	defer slave.Close()
	if _, err := term.MakeRaw(int(slave.Fd())); err != nil {
		return 0, 0, err
	}
	// Wide, so that programs that fit their lines to the terminal cut little.
	if err := pty.Setsize(slave, &pty.Winsize{Rows: 50, Cols: 200}); err != nil {
		return 0, 0, err
	}
	if reader, err = unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return 0, 0, err
	}
	if writer, err = unix.FcntlInt(slave.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		_ = unix.Close(reader)
	}
	return reader, writer, err
}
