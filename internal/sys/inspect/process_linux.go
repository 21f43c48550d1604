//go:build !portable

package inspect

import (
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Get reads one process.
func Get(pid int) (Process, bool) {
	if !Available() {
		return Process{}, false
	}
	p, ok := parseStat(readFile(procDir(pid) + "stat"))
	if ok {
		p.Name = baseName(pid, p.Name)
	}
	return p, ok
}

// parseStat reads a line of /proc/PID/stat, whose fields proc(5) numbers from 1.
func parseStat(line string) (Process, bool) {
	open, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	if open < 1 || end < open {
		return Process{}, false
	}
	fields := strings.Fields(line[end+1:])
	if len(fields) == 0 {
		return Process{}, false
	}
	field := func(n int) uint64 {
		if n-3 >= len(fields) {
			return 0
		}
		return number(fields[n-3])
	}
	const tick, flagExiting = 10 * time.Millisecond, 0x4
	p := Process{
		PID: int(number(line[:open-1])), Name: line[open+1 : end], State: State(fields[0][0]),
		Parent: int(field(4)), Group: int(field(5)), Start: field(22),
		ChildFaults: field(11), ThreadCount: int(field(20)),
		CPU:         time.Duration(field(14)+field(15)+field(16)+field(17)) * tick,
		IgnoresTTIN: field(33)&(1<<(syscall.SIGTTIN-1)) != 0,
		Exiting:     field(9)&flagExiting != 0,
	}
	switch {
	case p.State == Stopped:
		p.StopSignal = syscall.Signal(field(52))
	case p.State == Zombie && p.ThreadCount > 1:
		// Only the first thread has ended.
		p.State, p.Exiting = Sleeping, false
	case p.State == 'X':
		p.State = Zombie
	}
	return p, true
}

// baseName repairs the kernel's name for a process. That is cut at 15 bytes, and a program may
// overwrite it with a title that includes its arguments, as npm does.
func baseName(pid int, comm string) string {
	const longest = 15
	titleEnd := strings.IndexAny(comm, " :=")
	renamedThread := strings.HasSuffix(comm, "MainThread")
	if len(comm) < longest && titleEnd < 0 && !renamedThread {
		return comm
	}
	executable := strings.TrimSuffix(readLink(procDir(pid)+"exe"), " (deleted)")
	switch name := path.Base(executable); {
	case executable != "" && (renamedThread || strings.HasPrefix(name, comm)):
		return name
	case titleEnd > 0:
		return comm[:titleEnd]
	}
	return comm
}

// Arguments returns a process's command line, or nil if that cannot be read at once: the kernel
// needs a lock for it that a process in uninterruptible I/O may hold.
func Arguments(pid int) []string {
	read := make(chan string, 1)
	go func() { read <- readFile(procDir(pid) + "cmdline") }()
	select {
	case line := <-read:
		return strings.Split(strings.TrimSuffix(line, "\x00"), "\x00")
	case <-time.After(10 * time.Millisecond):
		return nil
	}
}

// Children lists a process's children, zombies included.
func Children(pid int) []int {
	if !hasChildrenFiles() {
		var children []int
		for _, p := range All() {
			if p.Parent == pid {
				children = append(children, p.PID)
			}
		}
		return children
	}
	threads, _ := numbersIn(procDir(pid) + "task")
	return childrenOfThreads(pid, threads)
}

var hasChildrenFiles = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil && Available()
})

func childrenOfThreads(pid int, threads []int) []int {
	var children []int
	for _, thread := range threads {
		for child := range strings.FieldsSeq(readFile(procDir(pid) + "task/" + strconv.Itoa(thread) + "/children")) {
			children = append(children, int(number(child)))
		}
	}
	return children
}

// Descendants returns the living processes below pid, parents first.
func Descendants(pid int) []Process {
	if !hasChildrenFiles() {
		return Below(All(), func(p *Process) bool { return p.Parent == pid })
	}
	var found []Process
	seen := map[int]bool{pid: true}
	// The second round finds those that were handed to pid while the first was under way.
	for range 2 {
		for queue := Children(pid); len(queue) > 0; queue = queue[1:] {
			if seen[queue[0]] {
				continue
			}
			p, ok := Get(queue[0])
			// A parent from elsewhere means that the pid has been reused since it was listed.
			if !ok || p.State == Zombie || !seen[p.Parent] {
				continue
			}
			seen[p.PID] = true
			if found = append(found, p); p.ThreadCount > 1 {
				queue = append(queue, Children(p.PID)...)
			} else {
				queue = append(queue, childrenOfThreads(p.PID, []int{p.PID})...)
			}
		}
	}
	return found
}

// All returns every process that can be seen.
func All() []Process {
	pids, _ := numbersIn("/proc")
	var all []Process
	for _, pid := range pids {
		if p, ok := Get(pid); ok {
			all = append(all, p)
		}
	}
	return all
}
