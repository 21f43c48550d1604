package xnu

import (
	"math/bits"
	"time"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// The calls in this file are answered only for the user's own processes and, in a sandbox, only for
// those inside it.

// Task is a process's threads and memory, in sum.
type Task struct {
	// Name is cut at 31 bytes, and may be empty.
	Name     string
	Resident int64
	// CPU is exact: it changes whenever the process has run at all.
	CPU              time.Duration
	Threads, Running int
}

// Task fails with ESRCH for a zombie.
func (k Kernel) Task(pid int) (Task, error) {
	info, err := ask[abi.TaskAllInfo](k, abi.PROC_INFO_CALL_PIDINFO, pid, abi.PROC_PIDTASKALLINFO, 0)
	return Task{
		Name: cString(info.Name[:]), Resident: int64(info.Resident), CPU: k.duration(info.UserTime + info.SystemTime),
		Threads: int(info.Threads), Running: int(info.Running),
	}, err
}

// Executable returns the path of a process's program, from a call that gives no count.
func (k Kernel) Executable(pid int) (string, error) {
	buffer := make([]byte, abi.PROC_PIDPATHINFO_MAXSIZE)
	_, err := k.Calls.ProcInfo(abi.PROC_INFO_CALL_PIDINFO, pid, abi.PROC_PIDPATHINFO, 0, buffer)
	return cString(buffer), err
}

// Dir returns a process's working folder.
func (k Kernel) Dir(pid int) (string, error) {
	info, err := ask[abi.FolderInfo](k, abi.PROC_INFO_CALL_PIDINFO, pid, abi.PROC_PIDVNODEPATHINFO, 0)
	return cString(info.Dir[:]), err
}

// duration converts Mach ticks, which last 1 ns on Intel and about 42 ns on Apple silicon.
func (k Kernel) duration(ticks uint64) time.Duration {
	buffer := make([]byte, sizeOf[abi.Timebase]())
	k.Calls.MachTimebaseInfo(buffer)
	base, _ := decode[abi.Timebase](buffer)
	high, low := bits.Mul64(ticks, uint64(base.Numerator))
	if high >= uint64(base.Denominator) {
		return 0
	}
	nanoseconds, _ := bits.Div64(high, low, uint64(base.Denominator))
	return time.Duration(nanoseconds)
}

// Usage is what a process has used.
type Usage struct {
	// Footprint is the memory that the system charges it with, compressed pages included.
	Footprint int64
	// ChildCPU is that of the children that it has reaped, and ChildMark changes whenever it reaps one.
	ChildCPU  time.Duration
	ChildMark uint64
	// Storage counts its own bytes from and to disks, and those that it has made dirty in the cache.
	Storage uint64
}

// Usage makes a call that gives no count.
func (k Kernel) Usage(pid int) (Usage, error) {
	buffer := make([]byte, sizeOf[abi.Rusage]())
	if _, err := k.Calls.ProcInfo(abi.PROC_INFO_CALL_PIDRUSAGE, pid, abi.RUSAGE_INFO_V4, 0, buffer); err != nil {
		return Usage{}, err
	}
	info, err := decode[abi.Rusage](buffer)
	return Usage{
		Footprint: int64(info.Footprint), ChildCPU: k.duration(info.ChildUserTime + info.ChildSystemTime),
		ChildMark: info.ChildLifetimes, Storage: info.DiskRead + info.DiskWritten + info.LogicalWrites,
	}, err
}

// Thread is one thread. The kernel does not show which call it is in.
type Thread struct {
	// Handle tells it from the others while it lives.
	Handle uint64
	Name   string
	// State is one of abi's TH_STATE constants.
	State int
	CPU   time.Duration
}

// Threads returns no more than the oldest most.
func (k Kernel) Threads(pid, most int) ([]Thread, error) {
	handles, err := askList[uint64](k, abi.PROC_INFO_CALL_PIDINFO, pid, abi.PROC_PIDLISTTHREADS)
	var threads []Thread
	for _, handle := range handles[:min(len(handles), most)] {
		info, err := ask[abi.ThreadInfo](k, abi.PROC_INFO_CALL_PIDINFO, pid, abi.PROC_PIDTHREADINFO, handle)
		if IsRefusal(err) {
			return nil, err
		}
		if err == nil {
			threads = append(threads, Thread{
				handle, cString(info.Name[:]), int(info.RunState), time.Duration(info.UserTime + info.SystemTime),
			})
		}
	}
	return threads, err
}
