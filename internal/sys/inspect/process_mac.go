//go:build darwin || standin

package inspect

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/xnu"
)

// StartUnit is the time that one step of Process.Start stands for.
const StartUnit = time.Microsecond

// Available reports whether processes can be seen.
func Available() bool { return available() }

var available = sync.OnceValue(func() bool {
	_, err := xnu.System().Process(os.Getpid())
	return err == nil
})

// SeesEveryProcess is true: a list is either refused or complete.
func SeesEveryProcess() bool { return true }

// InFleetingSandbox is false: a sandbox on macOS ends no process.
func InFleetingSandbox() bool { return false }

// Get reads one process.
func Get(pid int) (Process, bool) {
	found, err := xnu.System().Process(pid)
	if err != nil {
		return Process{}, false
	}
	return describe(found), true
}

// describe leaves out what the system hides of another user's process, or of one outside the sandbox.
func describe(found xnu.Process) Process {
	p := Process{
		PID: found.PID, Parent: found.Parent, Group: found.Group, Start: found.Start, Name: found.Name,
		State: Sleeping, Exiting: found.Exiting, Forked: found.Forked,
		IgnoresTTIN: found.Ignores(int(syscall.SIGTTIN)), IgnoresINT: found.Ignores(int(syscall.SIGINT)),
	}
	task, _ := xnu.System().Task(p.PID)
	p.Name, p.CPU, p.Resident, p.ThreadCount = cmp.Or(task.Name, p.Name), task.CPU, task.Resident, task.Threads
	switch {
	case found.Zombie:
		p.State = Zombie
	case found.Stopped:
		p.State, p.StopSignal = Stopped, sys.Signal(found.StopSignal)
	case task.Running > 0:
		p.State = Running
	}
	return p
}

func describeAll(found []xnu.Process, err error) ([]Process, error) {
	if err != nil {
		return nil, fmt.Errorf("the system does not list processes (%w)", err)
	}
	processes := make([]Process, len(found))
	for i := range found {
		processes[i] = describe(found[i])
	}
	return processes, nil
}

// All returns every process. In a sandbox that may take tens of milliseconds.
func All() ([]Process, error) { return describeAll(xnu.System().All()) }

// Kin returns at least the members of the groups, the processes with the pids, and their descendants.
// The pids are those that the look before has found. In a sandbox it is much quicker if none may have forked since.
func Kin(groups, pids []int, mayHaveForked bool) ([]Process, error) {
	return describeAll(xnu.System().Kin(groups, pids, mayHaveForked))
}

// Children lists a process's children, zombies included.
func Children(pid int) ([]int, error) { return childrenByParent(pid) }

// Descendants returns the living processes below pid, parents first. It includes the orphans in a group
// whose leader is below pid.
func Descendants(pid int) ([]Process, error) {
	kin, err := Kin(nil, []int{pid}, true)
	return WithGroups(kin, func(p *Process) bool { return p.Parent == pid }), err
}

// Arguments returns a process's command line, or nil. Sandboxes tend to refuse that.
func Arguments(pid int) []string {
	arguments, _ := xnu.System().Arguments(pid)
	return arguments
}

// ResidentMemory is OwnMemory, which is quick here.
func ResidentMemory(processes []Process) []Footprint { return OwnMemory(processes) }

// OwnMemory returns each process's footprint, as Activity Monitor shows it.
func OwnMemory(processes []Process) []Footprint {
	footprints := make([]Footprint, len(processes))
	for i, p := range processes {
		usage, err := xnu.System().Usage(p.PID)
		footprints[i] = Footprint{Inherited: usage.Footprint, Hidden: xnu.IsRefusal(err)}
	}
	return footprints
}
