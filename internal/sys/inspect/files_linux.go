//go:build !standin

package inspect

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// SeesFileTraffic says whether this back end can tell that a process reads or writes.
const SeesFileTraffic = true

// Inspect fills in what the processes have open and what they wait for.
func Inspect(processes []Process, depth Depth) Snapshot {
	if !Available() {
		return Snapshot{Blind: errNoProc.Error()}
	}
	for i := range processes {
		readFiles(&processes[i])
	}
	socketsAt := time.Now()
	blind := attachSockets(processes)
	for i := range processes {
		readThreads(&processes[i])
	}
	readTraffic(processes)
	if depth == Deep {
		attachLocks(processes)
		attachArguments(processes)
	}
	return Snapshot{Processes: processes, Blind: blind, SocketsAge: time.Since(socketsAt)}
}

// Sockets is like Inspect but fills in only Files, with their sockets.
func Sockets(processes []Process) Snapshot {
	if !Available() {
		return Snapshot{Blind: errNoProc.Error()}
	}
	for i := range processes {
		readFiles(&processes[i])
	}
	return Snapshot{Processes: processes, Blind: attachSockets(processes)}
}

// Identify returns what File.Path would be for one of our own descriptors.
func Identify(fd int) string { return readLink("/proc/self/fd/" + strconv.Itoa(fd)) }

func fdInfo(pid, fd int) string { return readFile(procDir(pid) + "fdinfo/" + strconv.Itoa(fd)) }

// readFiles goes by link targets alone, since a stat could hang on a dead network file system.
func readFiles(p *Process) {
	dir := procDir(p.PID) + "fd/"
	fds, ok := numbersIn(dir)
	slices.Sort(fds)
	p.Files = make([]File, 0, len(fds))
	for _, fd := range fds {
		file := File{FD: fd, Path: readLink(dir + strconv.Itoa(fd))}
		if file.Path == "" {
			continue
		}
		file.Kind = kindOf(file.Path)
		if file.Kind == FileWatcher && !strings.HasPrefix(file.Path, gVisorInotify) &&
			!strings.Contains(fdInfo(p.PID, fd), " ino:") {
			file.Kind = FileOther
		}
		p.Files = append(p.Files, file)
	}
	// A process that has just ended has nothing to hide.
	denied := !ok || len(fds) > 0 && len(p.Files) == 0
	p.FilesHidden = p.Hidden || denied && !p.Exiting && stillAlive(p)
}

func stillAlive(p *Process) bool {
	now, ok := Get(p.PID)
	return ok && !now.Exiting
}

// gVisorInotify starts the path of an inotify instance whose watches are not listed.
const gVisorInotify = "anon_inode:[inotifyfd:"

func kindOf(target string) FileKind {
	switch {
	case strings.HasPrefix(target, "socket:"):
		return FileSocket
	case strings.HasPrefix(target, "pipe:"):
		return FilePipe
	case target == "anon_inode:inotify", target == "anon_inode:[fanotify]", strings.HasPrefix(target, gVisorInotify):
		return FileWatcher
	case target == "anon_inode:[timerfd]":
		return FileTimer
	case target == "anon_inode:[eventpoll]":
		return FileEpoll
	case target == "/dev/pts/ptmx":
		return FileOther
	case strings.HasPrefix(target, "/dev/tty"), strings.HasPrefix(target, "/dev/pts/"), target == "/dev/console":
		return FileTerminal
	case strings.HasPrefix(target, "/dev/shm/"):
		return FileRegular
	case target[0] != '/', strings.HasPrefix(target, "/dev/"),
		strings.HasPrefix(target, "/proc/"), strings.HasPrefix(target, "/sys/"):
		return FileOther
	}
	return FileRegular
}

// markKind reclassifies a file that a thread sleeps on, if its path does not show what it is. That holds for
// a named pipe, and for what gVisor was handed by its host.
func markKind(pid int, file *File) {
	if file == nil || file.Kind != FileRegular && !strings.HasPrefix(file.Path, "host:") {
		return
	}
	switch statPromptly(fdPath(pid, file.FD)).Mode & unix.S_IFMT {
	case unix.S_IFIFO:
		file.Kind = FilePipe
	case unix.S_IFSOCK:
		file.Kind = FileSocket
	case unix.S_IFCHR:
		if file.Kind == FileOther {
			file.Kind = FileTerminal
		}
	}
}

func fdPath(pid, fd int) string { return procDir(pid) + "fd/" + strconv.Itoa(fd) }

func isFIFO(path string) bool { return statPromptly(path).Mode&unix.S_IFMT == unix.S_IFIFO }

// statPromptly gives a file's type and inode without asking a network file system's server, or else zeros.
func statPromptly(path string) (stat unix.Statx_t) {
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &stat)
	return stat
}
