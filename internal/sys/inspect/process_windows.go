package inspect

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// StartUnit is the time that one step of Process.Start stands for.
const StartUnit = 100 * time.Nanosecond

// The back end for Windows has the system's list of processes and its TCP table. It sees no system
// calls, no files and no traffic.

// threadEntry is SYSTEM_THREAD_INFORMATION.
type threadEntry struct {
	_     [3]int64
	_     uint32
	_     [3]uintptr
	_     [3]uint32
	state uint32
	_     uint32
}

// wantsCPU reports whether the thread is ready, running, on standby or about to be ready.
func (t threadEntry) wantsCPU() bool { return t.state >= 1 && t.state <= 3 || t.state == 7 }

// eachProcess visits the processes that have a thread left.
func eachProcess(visit func(*windows.SYSTEM_PROCESS_INFORMATION, []threadEntry)) error {
	var list []uint64 // For its alignment.
	err := error(windows.STATUS_INFO_LENGTH_MISMATCH)
	for size := uint32(256 << 10); errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH); size += size / 2 {
		list = make([]uint64, size/8)
		err = windows.NtQuerySystemInformation(windows.SystemProcessInformation,
			unsafe.Pointer(&list[0]), uint32(8*len(list)), &size)
		size = max(size, uint32(8*len(list)))
	}
	if err != nil {
		return fmt.Errorf("the processes could not be listed: %w", err)
	}
	for at := unsafe.Pointer(&list[0]); ; {
		entry := (*windows.SYSTEM_PROCESS_INFORMATION)(at)
		if entry.NumberOfThreads > 0 {
			visit(entry, unsafe.Slice((*threadEntry)(unsafe.Add(at, unsafe.Sizeof(*entry))), entry.NumberOfThreads))
		}
		if entry.NextEntryOffset == 0 {
			return nil
		}
		at = unsafe.Add(at, entry.NextEntryOffset)
	}
}

// All returns every process. One whose parent is gone has the parent 0.
func All() ([]Process, error) {
	var all []Process
	starts := make(map[int]uint64)
	err := eachProcess(func(entry *windows.SYSTEM_PROCESS_INFORMATION, threads []threadEntry) {
		p := Process{
			PID: int(entry.UniqueProcessID), Parent: int(entry.InheritedFromUniqueProcessID),
			Start: uint64(entry.CreateTime),
			Name:  programName(entry.ImageName), State: Sleeping,
			CPU:         time.Duration(entry.UserTime+entry.KernelTime) * 100,
			ThreadCount: len(threads), Resident: int64(entry.WorkingSetSize),
		}
		if slices.ContainsFunc(threads, threadEntry.wantsCPU) {
			p.State = Running
		}
		all, starts[p.PID] = append(all, p), p.Start
	})
	for i, p := range all {
		// A process keeps its parent's number for good, even once a later process has that.
		if start, lives := starts[p.Parent]; !lives || start > p.Start {
			all[i].Parent = 0
		}
	}
	return all, err
}

// programName leaves out ".exe", so that a program has one name on every system.
func programName(image windows.NTUnicodeString) string {
	name := windows.UTF16ToString(unsafe.Slice(image.Buffer, image.Length/2))
	if stem := len(name) - len(".exe"); stem > 0 && strings.EqualFold(name[stem:], ".exe") {
		return name[:stem]
	}
	return name
}

// Available reports whether processes can be seen.
func Available() bool { return true }

// SeesEveryProcess reports whether a list that All returns is complete.
func SeesEveryProcess() bool { return true }

// Get reads one process.
func Get(pid int) (Process, bool) {
	all, _ := All()
	i := slices.IndexFunc(all, func(p Process) bool { return p.PID == pid })
	if i < 0 {
		return Process{}, false
	}
	return all[i], true
}

// Children lists a process's children.
func Children(pid int) ([]int, error) { return childrenByParent(pid) }

// Descendants returns the processes that living parents link to pid, parents first.
func Descendants(pid int) ([]Process, error) {
	all, err := All()
	return Below(all, func(p *Process) bool { return p.Parent == pid }), err
}

// Arguments returns nil, since this back end does not read command lines.
func Arguments(int) []string { return nil }

// ResidentMemory returns each process's working set, which counts a shared page for each that has it.
func ResidentMemory(processes []Process) []Footprint {
	footprints := make([]Footprint, len(processes))
	for i, p := range processes {
		footprints[i].Mapped = p.Resident
	}
	return footprints
}

// OwnMemory is ResidentMemory without the pages that are shared, where the system tells those apart.
func OwnMemory(processes []Process) []Footprint {
	private := make(map[int]int64)
	_ = eachProcess(func(entry *windows.SYSTEM_PROCESS_INFORMATION, _ []threadEntry) {
		private[int(entry.UniqueProcessID)] = entry.WorkingSetPrivateSize
	})
	footprints := ResidentMemory(processes)
	for i, p := range processes {
		if private[p.PID] > 0 {
			footprints[i] = Footprint{Share: private[p.PID]}
		}
	}
	return footprints
}

// InFleetingSandbox reports whether this process is in a job object that no child can leave, and that
// ends them all when its owner lets go. One of timebox's own, which announces a deadline, lets leftovers live.
func InFleetingSandbox() bool {
	const mayLeave = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK | windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	var pin runtime.Pinner
	pin.Pin(limits)
	defer pin.Unpin()
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)), nil)
	flags := limits.BasicLimitInformation.LimitFlags
	return err == nil && flags&windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE != 0 &&
		flags&mayLeave == 0 && os.Getenv("TIMEBOX_DEADLINE_MS") == ""
}
