//go:build linux && standin

package standin

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// ownProcess fails for another user's, as xnu does.
func ownProcess(pid int) (procfs.Proc, procfs.ProcStat, error) {
	p, err := procFS().Proc(pid)
	if err != nil {
		return p, procfs.ProcStat{}, unix.ESRCH
	}
	s, err := p.Stat()
	if err != nil {
		return p, s, unix.ESRCH
	}
	// Linux gives the files of a process that is exiting to root.
	if unix.Access(procPath(pid, "fd"), unix.R_OK) != nil {
		if s, err = p.Stat(); err != nil || s.VSize == 0 {
			return p, s, unix.ESRCH
		}
		return p, s, unix.EPERM
	}
	return p, s, nil
}

func pidInfo(pid, flavor int, argument uint64) ([]byte, error) {
	p, s, err := ownProcess(pid)
	if err != nil {
		return nil, err
	}
	switch flavor {
	case abi.PROC_PIDLISTFDS:
		return listFDs(pid)
	case abi.PROC_PIDTASKALLINFO:
		return taskInfo(s), nil
	case abi.PROC_PIDLISTTHREADS:
		return listThreads(pid), nil
	case abi.PROC_PIDTHREADINFO:
		return threadInfo(p, int(argument))
	case abi.PROC_PIDPATHINFO:
		path, _ := p.Executable()
		return []byte(path), nil
	case abi.PROC_PIDVNODEPATHINFO:
		var info abi.FolderInfo
		dir, _ := p.Cwd()
		copy(info.Dir[:len(info.Dir)-1], dir)
		return encode(info), nil
	}
	return nil, unix.EINVAL
}

func taskInfo(s procfs.ProcStat) []byte {
	used, _ := cpuTime(s.PID)
	info := abi.TaskAllInfo{
		Resident: uint64(s.ResidentMemory()), UserTime: ticks(used / 2),
		SystemTime: ticks(used / 2), Threads: int32(s.NumThreads),
	}
	copy(info.Name[:len(info.Name)-1], programName(s))
	threads, _ := procFS().AllThreads(s.PID)
	for _, thread := range threads {
		if s, _ := thread.Stat(); s.State == "R" {
			info.Running++
		}
	}
	return encode(info)
}

func listThreads(pid int) (answer []byte) {
	ids, _ := numbersIn(procPath(pid, "task"))
	for _, id := range ids {
		answer = append(answer, encode(uint64(id))...)
	}
	return answer
}

func threadInfo(p procfs.Proc, id int) ([]byte, error) {
	thread, err := procFS().Thread(p.PID, id)
	if err != nil {
		return nil, unix.ESRCH
	}
	s, err := thread.Stat()
	if err != nil {
		return nil, unix.ESRCH
	}
	times, _ := thread.Schedstat()
	info := abi.ThreadInfo{UserTime: times.RunningNanoseconds, RunState: abi.TH_STATE_WAITING}
	switch s.State {
	case "R":
		info.RunState = abi.TH_STATE_RUNNING
	case "D":
		info.RunState = abi.TH_STATE_UNINTERRUPTIBLE
	case "T":
		info.RunState = abi.TH_STATE_STOPPED
	}
	copy(info.Name[:], s.Comm)
	return encode(info), nil
}

// rusage counts a page that is shared since a fork for each process that has it, as a footprint may.
func rusage(pid int) ([]byte, error) {
	p, s, err := ownProcess(pid)
	if err != nil {
		return nil, err
	}
	status, _ := p.NewStatus()
	info := abi.Rusage{
		Footprint:     status.RssAnon,
		ChildUserTime: ticks(time.Duration(s.CUTime) * jiffy), ChildSystemTime: ticks(time.Duration(s.CSTime) * jiffy),
		ChildLifetimes: uint64(s.CMinFlt),
	}
	// The counts of a process would include those of the children that it has reaped.
	threads, _ := procFS().AllThreads(pid)
	for _, thread := range threads {
		io, _ := thread.IO()
		info.DiskRead += io.ReadBytes
		info.LogicalWrites += io.WriteBytes
	}
	return encode(info), nil
}
