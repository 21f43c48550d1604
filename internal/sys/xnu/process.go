package xnu

import (
	"bytes"
	"strings"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// Process is what sysctl shows of a process. It shows that of any user's, also in a sandbox.
type Process struct {
	PID, Parent, Group int
	// Start is in microseconds since 1970. An exec does not change it.
	Start uint64
	// Name is cut at 16 bytes.
	Name                     string
	Stopped, Zombie, Exiting bool
	// Forked means that it has started no program since its fork.
	Forked bool
	// StopSignal counts only if it is stopped.
	StopSignal int
	// Ignored and Caught are sets of signals.
	Ignored, Caught uint32
}

// Ignores reports whether it has set the signal to be ignored.
func (p Process) Ignores(signal int) bool { return p.Ignored&(1<<(signal-1)) != 0 }

func (p Process) age() time.Duration { return time.Since(time.UnixMicro(int64(p.Start))) }

func (k Kernel) processes(selection ...int32) ([]Process, error) {
	buffer, err := k.sysctl(append([]int32{abi.CTL_KERN, abi.KERN_PROC}, selection...)...)
	if err != nil {
		return nil, err
	}
	entries, err := decodeAll[abi.KinfoProc](buffer)
	processes := make([]Process, len(entries))
	for i, e := range entries {
		processes[i] = Process{
			PID: int(e.PID), Parent: int(e.Parent), Group: int(e.Group), Name: cString(e.Name[:]),
			Start:   uint64(e.StartSeconds)*1e6 + uint64(e.StartMicros),
			Stopped: e.Status == abi.SSTOP, Zombie: e.Status == abi.SZOMB, Exiting: e.Flags&abi.P_WEXIT != 0,
			Forked: e.Flags&abi.P_EXEC == 0, StopSignal: int(e.StopSignal),
			Ignored: e.IgnoredSignals, Caught: e.CaughtSignals,
		}
	}
	return processes, err
}

// Process fails with ESRCH if there is none, not even a zombie.
func (k Kernel) Process(pid int) (Process, error) {
	found, err := k.processes(abi.KERN_PROC_PID, int32(pid))
	if err != nil {
		return Process{}, err
	}
	if len(found) == 0 {
		return Process{}, syscall.ESRCH
	}
	return found[0], nil
}

// each leaves out the pids that are gone.
func (k Kernel) each(pids []int) (found []Process, err error) {
	for _, pid := range pids {
		p, err := k.Process(pid)
		if IsRefusal(err) {
			return nil, err
		}
		if err == nil {
			found = append(found, p)
		}
	}
	return found, nil
}

func (k Kernel) listPIDs(selection, id int) ([]int, error) {
	listed, err := askList[int32](k, abi.PROC_INFO_CALL_LISTPIDS, selection, id)
	pids := make([]int, len(listed))
	for i, pid := range listed {
		pids[i] = int(pid)
	}
	return pids, err
}

// forksPerSecond is several times what a Mac manages.
const forksPerSecond = 16384

// ReuseTime is the least that it takes for a pid to be handed out again, since they go in order.
const ReuseTime = abi.PID_MAX / forksPerSecond * time.Second

// All returns every process.
func (k Kernel) All() ([]Process, error) { return k.listOrSweep(0, k.HighestPID) }

// Since returns at least the processes that have started after origin. Their pids are not far past a
// young origin's, so a sandbox makes this much less slow than All.
func (k Kernel) Since(origin Process) ([]Process, error) {
	const minTime = 0.1
	return k.listOrSweep(origin.PID, int(forksPerSecond*(origin.age().Abs().Seconds()+minTime)))
}

// listOrSweep returns every process if some list is allowed, and otherwise those that a sweep finds.
func (k Kernel) listOrSweep(after, count int) ([]Process, error) {
	all, err := k.processes(abi.KERN_PROC_ALL)
	if err == nil {
		return all, nil
	}
	pids, err := k.listPIDs(abi.PROC_ALL_PIDS, 0)
	if err != nil {
		pids, err = k.sweep(after, count)
	}
	if err != nil {
		return nil, err
	}
	return k.each(pids)
}

// sweep returns those in use of the count pids that are handed out after the given one. It is for
// sandboxes that allow no list of processes: getpgid is not subject to them. It tries the nearest last, since
// a child that is forked meanwhile most likely gets one of those.
func (k Kernel) sweep(after, count int) (pids []int, err error) {
	for i := min(count, k.HighestPID) - 1; i >= 0; i-- {
		pid := (after+i)%k.HighestPID + 1
		_, err := k.Calls.Getpgid(pid)
		if IsRefusal(err) {
			return nil, err
		}
		if err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, nil
}

// Arguments returns the command line of one of the user's own processes.
func (k Kernel) Arguments(pid int) ([]string, error) {
	arguments, _, err := k.procArgs(pid)
	return arguments, err
}

// Environment returns the one with which such a process started, and some words of the loader's after it.
func (k Kernel) Environment(pid int) ([]string, error) {
	_, environment, err := k.procArgs(pid)
	return environment, err
}

func (k Kernel) procArgs(pid int) (arguments, environment []string, err error) {
	buffer, err := k.sysctl(abi.CTL_KERN, abi.KERN_PROCARGS2, int32(pid))
	if err != nil {
		return nil, nil, err
	}
	count, err := decode[uint32](buffer)
	if err != nil {
		return nil, nil, err
	}
	// The program's path comes first, padded with NULs, and the environment last.
	_, rest, _ := bytes.Cut(buffer[sizeOf[uint32]():], []byte{0})
	words := strings.Split(string(bytes.TrimLeft(rest, "\x00")), "\x00")
	count = min(uint32(len(words)), count)
	return words[:count], words[count:], nil
}

// News is what waitid tells of a child. PID is 0 if there is none.
type News struct{ PID, Code, Status int }

// Waitid gives an exit status as wait does. The kernel's has all the bits that the child passed to exit.
func (k Kernel) Waitid(idType, id, options int) (News, error) {
	buffer := make([]byte, sizeOf[abi.Siginfo]())
	if err := k.Calls.Waitid(idType, id, buffer, options); err != nil {
		return News{}, err
	}
	info, err := decode[abi.Siginfo](buffer)
	return News{PID: int(info.PID), Code: int(info.Code), Status: int(info.Status & 0xff)}, err
}
