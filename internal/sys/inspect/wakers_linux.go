//go:build !standin

package inspect

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
)

// SeesWakers says whether this back end can tell what may wake a process.
const SeesWakers = true

// ReadWakers takes a process of a snapshot.
func ReadWakers(p *Process) (Wakers, error) {
	// The C library cancels threads and changes their ids with these.
	const firstInternal, lastInternal = 32, 33
	dir := procDir(p.PID)
	mask := lineOf(readFile(dir+"status"), "SigCgt")
	if mask == "" {
		return Wakers{}, errors.New("its signal handlers are hidden")
	}
	var w Wakers
	for sig, caught := sys.Signal(1), hexNumber(mask); caught != 0; sig, caught = sig+1, caught>>1 {
		if caught&1 != 0 && (sig < firstInternal || sig > lastInternal) {
			w.Caught = append(w.Caught, sig)
		}
	}
	for _, name := range []string{"ns/time", "ns/pid"} {
		w.OwnNamespace = w.OwnNamespace || readLink(dir+name) != readLink("/proc/self/"+name)
	}
	mappings := parseMappings(readFile(dir + "maps"))
	w.HasRing = slices.ContainsFunc(mappings, func(m Mapping) bool {
		return strings.Contains(m.Path, "[io_uring]") || strings.Contains(m.Path, "[aio]")
	})
	// The flag for a private futex is often left out where the memory is private all the same, as in pthread_join.
	w.WaitsInSharedMemory = slices.ContainsFunc(p.Threads, func(t Thread) bool {
		isPrivate := func(m Mapping) bool { return !m.Shared && m.Start <= t.PublicFutex && t.PublicFutex < m.End }
		return t.PublicFutex != 0 && !slices.ContainsFunc(mappings, isPrivate)
	})
	return w, nil
}

// HeldOutside returns the paths of a tree's pipes, sockets and eventfds that any other process has too, this one
// included. It cannot see those of another user.
func HeldOutside(ctx context.Context, tree []Process) (paths []string, err error) {
	isMember, isOurs := map[int]bool{}, map[string]bool{}
	for _, p := range tree {
		isMember[p.PID] = true
		for _, file := range p.Files {
			isOurs[identity(p.PID, file.FD, file.Path)] = file.Kind == FilePipe ||
				file.Kind == FileSocket || file.Path == eventFile
		}
	}
	pids, ok := numbersIn("/proc")
	if !ok {
		return nil, errNoProc
	}
	for _, pid := range pids {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if isMember[pid] {
			continue
		}
		fds, _ := numbersIn(procDir(pid) + "fd")
		for _, fd := range fds {
			if path := readLink(procDir(pid) + "fd/" + strconv.Itoa(fd)); isOurs[identity(pid, fd, path)] {
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

const eventFile = "anon_inode:[eventfd]"

// identity tells eventfds apart, which all have one path. Before Linux 5.2 they all count as the same.
func identity(pid, fd int, path string) string {
	if path == eventFile {
		return path + lineOf(fdInfo(pid, fd), "eventfd-id")
	}
	return path
}

// Monotonic is the time by the system's clock of that name.
func Monotonic() time.Duration { return clockTime(unix.CLOCK_MONOTONIC) }

func clockTime(clock int32) time.Duration {
	var now unix.Timespec
	if unix.ClockGettime(clock, &now) != nil {
		return -1
	}
	return time.Duration(now.Nano())
}

// OwnCPU is the CPU time that this process has used.
func OwnCPU() (used time.Duration, known bool) {
	used = clockTime(unix.CLOCK_PROCESS_CPUTIME_ID)
	// gVisor counts it in ticks, and has no wake-ups either.
	return used, used >= 0 && offered().wakeups
}
