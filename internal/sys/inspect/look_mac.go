//go:build darwin || standin

package inspect

import (
	"slices"

	"github.com/timebox/timebox/internal/sys/xnu"
	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// SeesFileTraffic says whether this back end can tell that a process reads or writes.
const SeesFileTraffic = true

// Inspect fills in what the processes have open. Of what they wait for, only pipes show.
func Inspect(processes []Process, depth Depth) Snapshot {
	tables := make([]fileTable, len(processes))
	for i := range processes {
		p := &processes[i]
		tables[i] = readFiles(p, true)
		readThreads(p)
		readUsage(p, tables[i].uncounted())
		if depth == Deep && i < maxCommandLines {
			p.Arguments = Arguments(p.PID)
		}
	}
	attachPipeWaits(processes, tables)
	return Snapshot{Processes: processes}
}

const maxCommandLines, maxThreads = 64, 512

// Sockets is like Inspect but fills in only the Files that are sockets.
func Sockets(processes []Process) Snapshot {
	for i := range processes {
		readFiles(&processes[i], false)
	}
	return Snapshot{Processes: processes}
}

// Listeners returns the processes that listen on a TCP port, and whether any does. There is no table
// of sockets to ask, so if none is found and some process is hidden, it fails with ErrPartlyHidden.
func Listeners(port int) (holders []Process, busy bool, err error) {
	all, err := All()
	for _, p := range Sockets(all).Processes {
		if slices.Contains(p.ListeningPorts(), port) {
			holders = append(holders, p)
		}
	}
	if len(holders) == 0 && slices.ContainsFunc(all, func(p Process) bool { return p.FilesHidden }) {
		err = ErrPartlyHidden
	}
	return holders, len(holders) > 0, err
}

func readUsage(p *Process, uncounted Channels) {
	usage, err := xnu.System().Usage(p.PID)
	if err != nil {
		p.FilesHidden = p.FilesHidden || xnu.IsRefusal(err)
		return
	}
	p.CPU, p.ChildFaults = p.CPU+usage.ChildCPU, usage.ChildMark
	p.IO = &IO{Storage: usage.Storage, Uncounted: uncounted}
}

// readThreads gives the first thread the process's id, as it has on Linux.
func readThreads(p *Process) {
	threads, _ := xnu.System().Threads(p.PID, maxThreads)
	for i, found := range threads {
		t := Thread{ID: int(found.Handle), Name: found.Name, State: Sleeping, Runnable: found.CPU}
		switch found.State {
		case abi.TH_STATE_RUNNING:
			t.State = Running
		case abi.TH_STATE_UNINTERRUPTIBLE:
			t.State = Disk
		case abi.TH_STATE_STOPPED:
			t.State = Stopped
		}
		if i == 0 {
			t.ID = p.PID
		}
		// This program has only one thing to wait for, and runs only on its way into that wait or out of it.
		if p.Name == "sleep" && t.State != Stopped {
			t.State, t.Call, t.Timed = Sleeping, CallSleep, true
		}
		p.Threads = append(p.Threads, t)
	}
	if len(threads) == 0 && !p.FilesHidden {
		p.Exiting = true // It has ended since it was listed.
	}
}
