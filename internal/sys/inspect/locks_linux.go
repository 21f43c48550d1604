//go:build !standin

package inspect

import (
	"slices"
	"strconv"
	"strings"
)

// heldLock is a line of /proc/locks, or a "lock:" line of fdinfo.
type heldLock struct {
	Lock
	// posix locks belong to a process. The others belong to an open file, which may have changed hands.
	posix bool
	// file is "major:minor:inode".
	file string
}

func parseLock(line string) (heldLock, bool) {
	fields := strings.Fields(strings.TrimPrefix(line, "lock:"))
	if len(fields) < 8 || fields[2] != "ADVISORY" && fields[2] != "MANDATORY" {
		return heldLock{}, false // A waiter or a lease.
	}
	return heldLock{
		Lock:  Lock{PID: int(number(fields[4])), Exclusive: fields[3] == "WRITE"},
		posix: fields[1] == "POSIX", file: fields[5],
	}, true
}

func locksIn(content string) []heldLock {
	var locks []heldLock
	for line := range strings.Lines(content) {
		if lock, ok := parseLock(line); ok {
			locks = append(locks, lock)
		}
	}
	return locks
}

// attachLocks reads /proc/locks, which is slow, only if some process may be waiting for a lock.
func attachLocks(processes []Process) {
	var table []heldLock
	loaded := false
	holders := make(map[string][]Lock)
	for i := range processes {
		p := &processes[i]
		for _, file := range lockCandidates(p) {
			if !loaded {
				table, loaded = locksIn(readFile("/proc/locks")), true
			}
			info := fdInfo(p.PID, file.FD)
			suffix, own := ":"+strconv.FormatUint(inodeOf(p.PID, file.FD, info), 10), locksIn(info)
			for _, lock := range table {
				if !strings.HasSuffix(lock.file, suffix) {
					continue
				}
				lock.Own = lock.posix && lock.PID == p.PID || !lock.posix && slices.Contains(own, lock)
				file.Locks = append(file.Locks, withHolder(lock, file.Path, p.PID, holders))
			}
			// Inside a pid namespace the table leaves out a lock whose first taker is gone.
			if len(file.Locks) == 0 &&
				slices.ContainsFunc(p.Threads, func(t Thread) bool { return t.Call == CallLock }) {
				file.Locks = []Lock{withHolder(heldLock{}, file.Path, p.PID, holders)}
			}
		}
	}
}

// inodeOf prefers fdinfo's number, which is always the one in the table of locks but is new in Linux 5.14.
func inodeOf(pid, fd int, info string) uint64 {
	if inode := valueOf(info, "ino"); inode != 0 {
		return inode
	}
	return statPromptly(fdPath(pid, fd)).Ino
}

// lockCandidates returns the file on which a thread is blocked or, if the process sleeps as a poller
// would, the files that it opened last.
func lockCandidates(p *Process) []*File {
	sleeps := false
	for _, t := range p.Threads {
		if t.Call == CallLock {
			if file := p.File(t.Waits[0].FD); file != nil {
				return []*File{file}
			}
		}
		sleeps = sleeps || t.Timed
	}
	var files []*File
	for i := len(p.Files) - 1; sleeps && i >= 0 && len(files) < 16; i-- {
		if p.Files[i].Kind == FileRegular && p.Files[i].FD > 2 {
			files = append(files, &p.Files[i])
		}
	}
	return files
}

// withHolder names the process that holds a lock now. The table gives -1 for an OFD lock, and for
// flock the process that took the lock, which may be long gone.
func withHolder(lock heldLock, path string, waiter int, searched map[string][]Lock) Lock {
	if lock.Own {
		return lock.Lock
	}
	if p, ok := Get(lock.PID); ok && (lock.posix || holds(&p, path) || p.FilesHidden) {
		lock.Program = p.Name
		return lock.Lock
	}
	if _, done := searched[path]; !done {
		searched[path] = nil
		all, _ := All()
		for _, p := range all {
			if holds(&p, path) {
				searched[path] = append(searched[path], Lock{PID: p.PID, Program: p.Name})
			}
		}
	}
	lock.PID = 0
	if i := slices.IndexFunc(searched[path], func(l Lock) bool { return l.PID != waiter }); i >= 0 {
		lock.PID, lock.Program = searched[path][i].PID, searched[path][i].Program
	}
	return lock.Lock
}

func holds(p *Process, path string) bool {
	readFiles(p)
	return slices.ContainsFunc(p.Files, func(f File) bool {
		return f.Path == path && strings.Contains(fdInfo(p.PID, f.FD), "\nlock:")
	})
}
