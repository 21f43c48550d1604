//go:build unix

package proc

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/ipc"
)

// passing keeps one child from inheriting a file that is being passed to another.
var passing sync.RWMutex

// Start starts the command as execvp would. A failure is the system's own error.
func (c Command) Start() (*Child, error) { return reaper.register(c.fork, false) }

// StartHeld is Start for a child that is not reaped until [Child.Release], even after it has ended.
// Until then its pid, and a group or session of that number, cannot become another's.
func (c Command) StartHeld() (*Child, error) { return reaper.register(c.fork, true) }

// IsShortage reports whether a start failed for want of processes, memory or files.
func IsShortage(err error) bool {
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOMEM) ||
		errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
}

// IsDenied reports whether a start failed because the file may not be executed.
func IsDenied(err error) bool { return errors.Is(err, unix.EACCES) }

func (c Command) fork() (pid int, err error) {
	if c.Pass == 0 {
		passing.RLock()
		defer passing.RUnlock()
	} else {
		passing.Lock()
		defer passing.Unlock()
		if _, err := unix.FcntlInt(uintptr(c.Pass), unix.F_SETFD, 0); err != nil {
			return 0, err
		}
		defer unix.CloseOnExec(int(c.Pass))
	}
	unplug := plugHolesBelow(slices.Max(c.Stdio[:]))
	defer unplug()
	return c.search(c.exec)
}

func (c Command) exec(path string) (int, error) {
	attributes := &syscall.ProcAttr{
		Dir: c.Dir, Env: c.Env,
		Files: []uintptr{uintptr(c.Stdio[0]), uintptr(c.Stdio[1]), uintptr(c.Stdio[2])},
		Sys:   &syscall.SysProcAttr{Setpgid: c.Placement == NewGroup, Setsid: c.Placement == NewSession},
	}
	if c.foreground {
		attributes.Sys.Foreground, attributes.Sys.Ctty = true, int(c.Stdio[0])
	}
	setDeathSignal(attributes.Sys, c.DeathSignal)
	pid, err := syscall.ForkExec(path, c.Args, attributes)
	if errors.Is(err, unix.ENOEXEC) && c.Path == "" {
		return syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", path}, c.Args[1:]...), attributes)
	}
	return pid, err
}

// plugHolesBelow occupies the free descriptors below f until the returned function is called.
// Given such a hole, ForkExec puts its status pipe there and then moves it to f+1 in the child,
// overwriting a descriptor that the child should have inherited.
func plugHolesBelow(f ipc.File) (unplug func()) {
	var plugs []ipc.File
	for plug := 0; f > ipc.Stderr && plug < int(f); {
		var err error
		plug, err = unix.FcntlInt(uintptr(f), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			break
		}
		plugs = append(plugs, ipc.File(plug))
	}
	return func() {
		for _, plug := range plugs {
			plug.Close()
		}
	}
}

// OwnPrograms lists the paths at which this program may be started again, the best first. On Linux
// one of them is this very build, even if its file has since been replaced or deleted.
func OwnPrograms() []string {
	path, _ := os.Executable() // It no longer tells that the file was deleted.
	running, imageErr := os.Stat(runningImage)
	installed, err := os.Stat(path)
	if imageErr == nil && (err != nil || !os.SameFile(running, installed)) {
		return []string{runningImage}
	}
	// The path comes first, since a process is named after the file that it was started from.
	return slices.DeleteFunc([]string{path, runningImage, os.Args[0]}, func(p string) bool { return p == "" })
}
