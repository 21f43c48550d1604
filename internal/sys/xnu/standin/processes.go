//go:build linux && standin

package standin

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

const jiffy = 10 * time.Millisecond

var procFS = sync.OnceValue(func() procfs.FS {
	fs, _ := procfs.NewDefaultFS() // Without it, every process reads as gone.
	return fs
})

func stat(pid int) (procfs.ProcStat, error) {
	p, err := procFS().Proc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return p.Stat()
}

func isZombie(s procfs.ProcStat) bool { return s.State == "Z" && s.NumThreads <= 1 || s.State == "X" }

// isProcess is false for the id of a thread, which Linux takes wherever it takes a pid.
func isProcess(pid int) bool {
	_, err := cpuTime(pid)
	return err == nil
}

func isLiveProcess(pid int) bool {
	s, err := stat(pid)
	return err == nil && !isZombie(s) && isProcess(pid)
}

func cpuTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano()), err
}

func groupMembers(group int) []int {
	pids, _ := numbersIn("/proc")
	return slices.DeleteFunc(pids, func(pid int) bool {
		its, err := unix.Getpgid(pid)
		return err != nil || its != group
	})
}

func children(pid int) (found []int) {
	threads, _ := numbersIn(procPath(pid, "task"))
	for _, thread := range threads {
		for child := range strings.FieldsSeq(read(procPath(pid, "task/"+strconv.Itoa(thread)+"/children"))) {
			number, _ := strconv.Atoi(child)
			found = append(found, number)
		}
	}
	return found
}

func kernProc(selection int32, id []int32, buffer []byte) (int, error) {
	var pids []int
	switch {
	case selection == abi.KERN_PROC_ALL:
		pids, _ = numbersIn("/proc")
	case selection == abi.KERN_PROC_PID && len(id) == 1:
		pids = []int{int(id[0])}
	case selection == abi.KERN_PROC_PGRP && len(id) == 1:
		pids = groupMembers(int(id[0]))
	default:
		return 0, unix.EINVAL
	}
	if len(buffer) == 0 {
		const spare = 5
		return (len(pids) + spare) * binary.Size(abi.KinfoProc{}), nil
	}
	var entries []abi.KinfoProc
	for _, pid := range pids {
		if entry, ok := kinfo(pid); ok {
			entries = append(entries, entry)
		}
	}
	return fill(buffer, encode(entries...))
}

var booted = sync.OnceValue(func() time.Time {
	system, _ := procFS().Stat()
	return time.Unix(int64(system.BootTime), 0)
})

// kinfo splits the stat file itself. procfs lacks two of its fields, and a second read would slow kern.proc.all.
func kinfo(pid int) (abi.KinfoProc, bool) {
	const (
		stateField, parentField, groupField, flagsField = 3, 4, 5, 9
		threadsField, startField                        = 20, 22
		ignoredField, caughtField, exitCodeField        = 33, 34, 52
	)
	const flagExiting, flagForked = 0x4, 0x40
	line := read(procPath(pid, "stat"))
	nameEnd := strings.LastIndexByte(line, ')')
	fields := strings.Fields(line[nameEnd+1:])
	if len(fields) <= exitCodeField-stateField || !isProcess(pid) {
		return abi.KinfoProc{}, false
	}
	field := func(n int) int {
		value, _ := strconv.Atoi(fields[n-stateField])
		return value
	}
	s := procfs.ProcStat{
		PID: pid, Comm: line[strings.IndexByte(line, '(')+1 : nameEnd],
		State: fields[0], PPID: field(parentField), PGRP: field(groupField),
		Flags: uint(field(flagsField)), NumThreads: field(threadsField), Starttime: uint64(field(startField)),
	}
	// Linux counts in hundredths of a second, so the pid orders those that started within one.
	start := booted().Add(time.Duration(s.Starttime)*jiffy + time.Duration(s.PID%10000)*time.Microsecond)
	entry := abi.KinfoProc{
		PID: int32(s.PID), Parent: int32(parentOnMacOS(s.PPID)), Group: int32(s.PGRP), Status: abi.SRUN,
		StartSeconds: start.Unix(), StartMicros: int32(start.Nanosecond() / 1000),
		IgnoredSignals: uint32(field(ignoredField)),
		CaughtSignals:  uint32(field(caughtField)),
	}
	copy(entry.Name[:len(entry.Name)-1], programName(s))
	switch {
	case isZombie(s):
		entry.Status = abi.SZOMB
	case s.State == "T":
		entry.Status, entry.StopSignal = abi.SSTOP, uint16(field(exitCodeField))
	case s.Flags&flagExiting != 0 && s.State != "Z":
		entry.Flags = abi.P_WEXIT
	}
	if s.Flags&flagForked == 0 {
		entry.Flags |= abi.P_EXEC
	}
	return entry, true
}

// programName undoes a title that the program has given itself, which macOS's kernel does not keep.
func programName(s procfs.ProcStat) string {
	const longest = 15
	if len(s.Comm) < longest && !strings.ContainsAny(s.Comm, " :") && !strings.HasSuffix(s.Comm, "MainThread") {
		return s.Comm
	}
	p, _ := procFS().Proc(s.PID)
	path, _ := p.Executable()
	if path == "" {
		return s.Comm
	}
	return path[strings.LastIndexByte(path, '/')+1:]
}

func procArgs(pid int) ([]byte, error) {
	p, err := procFS().Proc(pid)
	if err != nil {
		return nil, unix.EINVAL
	}
	arguments, _ := p.CmdLine()
	path, _ := p.Executable()
	if path == "" {
		return nil, unix.EINVAL
	}
	environment, _ := p.Environ()
	const alignment = 8
	padding := strings.Repeat("\x00", alignment-len(path)%alignment)
	return append(encode(int32(len(arguments))),
		path+padding+strings.Join(append(arguments, environment...), "\x00")+"\x00"...), nil
}

func listPIDs(selection, id int) []byte {
	var pids []int
	switch selection {
	case abi.PROC_ALL_PIDS:
		pids, _ = numbersIn("/proc")
	case abi.PROC_PPID_ONLY:
		pids = children(id)
	}
	var answer []byte
	for _, pid := range pids {
		answer = append(answer, encode(int32(pid))...)
	}
	return answer
}

// Waitid gives a status with bits above the lowest eight, as xnu does for a child that calls exit(-1).
func (Calls) Waitid(idType, id int, buffer []byte, options int) error {
	var info unix.Siginfo
	err := unix.Waitid(idType, id, &info, options, nil)
	child := (*struct {
		_                [3]int32
		_                [0]uintptr
		pid, uid, status int32
	})(unsafe.Pointer(&info))
	status := child.status
	if info.Code == abi.CLD_EXITED {
		status = int32(int8(status))
	}
	copy(buffer, encode(abi.Siginfo{Code: info.Code, PID: child.pid, Status: status}))
	return err
}
