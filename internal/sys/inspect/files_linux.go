//go:build !standin

package inspect

import (
	"slices"
	"strconv"
	"strings"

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
		p := &processes[i]
		readFiles(p)
		readOffsets(p)
		readThreads(p)
		if counters := readFile(procDir(p.PID) + "io"); counters != "" {
			p.IO = &IO{
				ReadBytes: valueOf(counters, "rchar"), WriteBytes: valueOf(counters, "wchar"),
				WriteCalls: valueOf(counters, "syscw"),
				Storage:    valueOf(counters, "read_bytes") + valueOf(counters, "write_bytes"),
			}
		}
	}
	if depth == Deep {
		attachLocks(processes)
		attachArguments(processes)
	}
	return Snapshot{Processes: processes, Blind: attachSockets(processes)}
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
		if file.Kind == FileWatcher && !strings.Contains(fdInfo(p.PID, fd), " ino:") {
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

func kindOf(target string) FileKind {
	switch {
	case strings.HasPrefix(target, "socket:"):
		return FileSocket
	case strings.HasPrefix(target, "pipe:"):
		return FilePipe
	case target == "anon_inode:inotify", target == "anon_inode:[fanotify]":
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
	case target[0] != '/', strings.HasPrefix(target, "/dev/"), strings.HasPrefix(target, "/proc/"), strings.HasPrefix(target, "/sys/"):
		return FileOther
	}
	return FileRegular
}

// readOffsets covers the highest descriptors, which are the files opened last.
func readOffsets(p *Process) {
	budget := 32
	for i := len(p.Files) - 1; i >= 0 && budget > 0; i-- {
		if file := &p.Files[i]; file.Kind == FileRegular {
			file.Offset = int64(valueOf(fdInfo(p.PID, file.FD), "pos"))
			budget--
		}
	}
}

// markFIFO reclassifies a file that a thread sleeps on if it is a named pipe.
func markFIFO(pid int, file *File) {
	if file != nil && file.Kind == FileRegular && isFIFO(procDir(pid)+"fd/"+strconv.Itoa(file.FD)) {
		file.Kind = FilePipe
	}
}

func isFIFO(path string) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}
