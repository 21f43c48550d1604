//go:build !standin

package inspect

import (
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// StartUnit is the time that one step of Process.Start stands for.
const StartUnit = 10 * time.Millisecond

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

// statLine holds the fields of /proc/PID/stat that follow the name.
type statLine []string

func statFields(line string) statLine {
	return strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
}

// number takes a field's number in proc(5), and gives 0 for one that is missing.
func (s statLine) number(field int) uint64 {
	const first = 3
	if field-first >= len(s) {
		return 0
	}
	return number(s[field-first])
}

// parseStat reads a line of /proc/PID/stat.
func parseStat(line string) (Process, bool) {
	open, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	if open < 1 || end < open {
		return Process{}, false
	}
	fields := statFields(line)
	if len(fields) == 0 {
		return Process{}, false
	}
	field := fields.number
	const tick, flagExiting, flagForked = 10 * time.Millisecond, 0x4, 0x40
	p := Process{
		PID: int(number(line[:open-1])), Name: line[open+1 : end], State: State(fields[0][0]),
		Parent: int(field(4)), Group: int(field(5)), Start: field(22),
		ChildFaults: field(11) + field(16) + field(17), ThreadCount: int(field(20)),
		CPU:         time.Duration(field(14)+field(15)+field(16)+field(17)) * tick,
		Resident:    int64(field(24)) * int64(os.Getpagesize()),
		IgnoresTTIN: field(33)&(1<<(syscall.SIGTTIN-1)) != 0,
		IgnoresINT:  field(33)&(1<<(syscall.SIGINT-1)) != 0,
		Exiting:     field(9)&flagExiting != 0,
		Forked:      field(9)&flagForked != 0,
	}
	switch {
	case p.State == Stopped:
		p.StopSignal = sys.Signal(field(52))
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

// attachArguments stops at the first command line that does not come at once.
func attachArguments(processes []Process) {
	const most = 64
	for i := range processes[:min(len(processes), most)] {
		processes[i].Arguments = Arguments(processes[i].PID)
		if processes[i].Arguments == nil {
			return
		}
	}
}

// Arguments returns a process's command line, or nil if that cannot be read at once: the kernel
// needs a lock for it that a process in uninterruptible I/O may hold.
func Arguments(pid int) []string {
	read := make(chan string, 1)
	go func() { read <- readFile(procDir(pid) + "cmdline") }()
	// On a busy machine the read may only be waiting for a CPU, so it gets several turns unless the process is in such
	// I/O.
	const turns, turn = 8, 10 * time.Millisecond
	for range turns {
		select {
		case line := <-read:
			return strings.Split(strings.TrimSuffix(line, "\x00"), "\x00")
		case <-time.After(turn):
		}
		if p, _ := parseStat(readFile(procDir(pid) + "stat")); p.State == Disk {
			break
		}
	}
	return nil
}
