package tree

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Command says what to start.
type Command struct {
	// Path is the program if it differs from Args[0].
	Path string
	Args []string
	Dir  string
	Env  []string
	// Stdio become descriptors 0, 1 and 2. Others that are not close-on-exec are inherited too.
	Stdio [3]int
	// Pass, if not 0, is a close-on-exec descriptor that this child alone inherits, under the same number.
	Pass int
	// Placement is the child's process group and session.
	Placement Placement
	// DeathSignal is sent to the child if this process dies, where the system can do that.
	DeathSignal syscall.Signal
}

// Placement is a child's process group and session.
type Placement uint8

// The placements.
const (
	SameGroup Placement = iota
	NewGroup
	NewSession
)

// spawning keeps one child from inheriting a descriptor that is being passed to another.
var spawning sync.Mutex

// Spawn starts a command as execvp would and returns its pid. A failure is a syscall.Errno.
func Spawn(c Command) (int, error) {
	spawning.Lock()
	defer spawning.Unlock()
	if c.Pass != 0 {
		if _, err := unix.FcntlInt(uintptr(c.Pass), unix.F_SETFD, 0); err != nil {
			return 0, err
		}
		defer syscall.CloseOnExec(c.Pass)
	}
	defer plugHolesBelow(max(c.Stdio[0], c.Stdio[1], c.Stdio[2]))()

	name := c.Path
	if name == "" {
		name = c.Args[0]
	}
	if strings.Contains(name, "/") {
		return c.start(name)
	}
	failure := error(syscall.ENOENT)
	for _, candidate := range candidates(name, c.Env) {
		err := unix.Access(c.resolve(candidate), unix.F_OK)
		if err == nil {
			var pid int
			if pid, err = c.start(candidate); err == nil {
				return pid, nil
			}
			if errors.Is(err, syscall.EACCES) {
				failure = err
			} else if !errors.Is(err, syscall.ENOENT) {
				return 0, err
			}
		} else if errors.Is(err, syscall.ENAMETOOLONG) {
			return 0, err
		}
	}
	return 0, failure
}

// Find returns the executable file that Spawn would try first for name, or "".
func (c Command) Find(name string) string {
	paths := []string{name}
	if !strings.Contains(name, "/") {
		paths = candidates(name, c.Env)
	}
	for _, path := range paths {
		if info, err := os.Stat(c.resolve(path)); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

func (c Command) resolve(path string) string {
	if c.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return c.Dir + "/" + path
}

func candidates(name string, env []string) []string {
	if name == "" {
		return nil
	}
	search := "/bin:/usr/bin"
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
			break
		}
	}
	paths := strings.Split(search, ":")
	for i, dir := range paths {
		if paths[i] = dir + "/" + name; dir == "" {
			paths[i] = name
		}
	}
	return paths
}

func (c Command) start(path string) (int, error) {
	attributes := &syscall.ProcAttr{
		Dir: c.Dir, Env: c.Env,
		Files: []uintptr{uintptr(c.Stdio[0]), uintptr(c.Stdio[1]), uintptr(c.Stdio[2])},
		Sys:   &syscall.SysProcAttr{Setpgid: c.Placement == NewGroup, Setsid: c.Placement == NewSession},
	}
	setDeathSignal(attributes.Sys, c.DeathSignal)
	pid, err := syscall.ForkExec(path, c.Args, attributes)
	if errors.Is(err, syscall.ENOEXEC) && c.Path == "" {
		return syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", path}, c.Args[1:]...), attributes)
	}
	return pid, err
}

// plugHolesBelow occupies the free descriptors below fd until the returned function is called.
// Given such a hole, ForkExec puts its status pipe there and then moves it to fd+1 in the child,
// overwriting a descriptor that the child should have inherited.
func plugHolesBelow(fd int) (release func()) {
	var plugs []int
	for fd > 2 {
		plug, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			break
		}
		if plugs = append(plugs, plug); plug > fd {
			break
		}
	}
	return func() {
		for _, plug := range plugs {
			_ = unix.Close(plug)
		}
	}
}
