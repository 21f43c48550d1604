//go:build !standin

package inspect

import (
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// offer is what this system's /proc can show of a process. Linux shows all of it unless it was built without
// some part, and gVisor shows little. Nothing asks which system this is.
type offer struct {
	// calls is the system call in which a thread waits. A single process may still refuse that.
	calls bool
	// wakeups show exactly whether a thread has run, which CPU time in ticks does not.
	wakeups bool
	// traffic is the count of bytes read and written.
	traffic bool
	// resident is the amount of memory held.
	resident bool
	// ancestry is the mark of a fork, and the counts that a parent takes over from the children it reaps.
	ancestry bool
}

// offered goes by what is shown of this very process, which has run, holds memory and has had page faults.
var offered = sync.OnceValue(func() offer {
	const self = "/proc/self/"
	const minorFaults = 10
	stat := readFile(self + "stat")
	process, _ := parseStat(stat)
	times := strings.Fields(readFile(self + "schedstat"))
	return offer{
		calls:    unix.Access(self+"syscall", unix.F_OK) == nil,
		wakeups:  len(times) == 3 && number(times[2]) > 0,
		traffic:  unix.Access(self+"io", unix.F_OK) == nil,
		resident: process.Resident > 0,
		ancestry: statFields(stat).number(minorFaults) > 0,
	}
})
