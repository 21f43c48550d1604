// Package spawn starts a process as execvp would.
//
// Package early depends on it, which limits what it may import.
package spawn

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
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
	// Foreground also makes a new group the foreground group of the terminal on Stdio[0].
	Foreground bool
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

// Start returns the child's pid. A failure is a syscall.Errno.
func (c Command) Start() (int, error) {
	spawning.Lock()
	defer spawning.Unlock()
	if c.Pass != 0 {
		if _, err := fcntl(c.Pass, syscall.F_SETFD); err != nil {
			return 0, err
		}
		defer syscall.CloseOnExec(c.Pass)
	}
	defer plugHolesBelow(max(c.Stdio[0], c.Stdio[1], c.Stdio[2]))()

	name := c.Path
	if name == "" {
		name = c.Args[0]
	}
	if hasSlash(name) {
		return c.exec(name)
	}
	failure := error(syscall.ENOENT)
	for _, candidate := range candidates(name, c.Env) {
		err := syscall.Access(c.resolve(candidate), 0)
		if err == nil {
			var pid int
			if pid, err = c.exec(candidate); err == nil {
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

// Find returns the executable file that Start would try first for name, or "".
func (c Command) Find(name string) string {
	for _, path := range candidates(name, c.Env) {
		if info, err := os.Stat(c.resolve(path)); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Missing reports whether there is no file at all that Start could try.
func (c Command) Missing() bool {
	return !slices.ContainsFunc(candidates(c.Args[0], c.Env), func(path string) bool {
		return !errors.Is(syscall.Access(c.resolve(path), 0), syscall.ENOENT)
	})
}

func (c Command) resolve(path string) string {
	if c.Dir == "" || path[0] == '/' {
		return path
	}
	return c.Dir + "/" + path
}

func candidates(name string, env []string) []string {
	if name == "" {
		return nil
	} else if hasSlash(name) {
		return []string{name}
	}
	search := []byte("/bin:/usr/bin")
	for _, variable := range env {
		if len(variable) >= len("PATH=") && variable[:len("PATH=")] == "PATH=" {
			search = []byte(variable[len("PATH="):])
			break
		}
	}
	var paths []string
	for dir := range bytes.SplitSeq(search, []byte(":")) {
		if len(dir) == 0 {
			paths = append(paths, name)
		} else {
			paths = append(paths, string(dir)+"/"+name)
		}
	}
	return paths
}

func hasSlash(name string) bool { return bytes.ContainsRune([]byte(name), '/') }

func fcntl(fd, command int) (int, error) {
	result, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), uintptr(command), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

func (c Command) exec(path string) (int, error) {
	attributes := &syscall.ProcAttr{
		Dir: c.Dir, Env: c.Env,
		Files: []uintptr{uintptr(c.Stdio[0]), uintptr(c.Stdio[1]), uintptr(c.Stdio[2])},
		Sys:   &syscall.SysProcAttr{Setpgid: c.Placement == NewGroup, Setsid: c.Placement == NewSession},
	}
	if c.Foreground {
		attributes.Sys.Foreground, attributes.Sys.Ctty = true, c.Stdio[0]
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
		plug, err := fcntl(fd, syscall.F_DUPFD_CLOEXEC)
		if err != nil {
			break
		}
		if plugs = append(plugs, plug); plug > fd {
			break
		}
	}
	return func() {
		for _, plug := range plugs {
			_ = syscall.Close(plug)
		}
	}
}
