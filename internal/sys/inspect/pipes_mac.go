//go:build darwin || standin

package inspect

import "slices"

// attachPipeWaits gives a thread the wait that a pipe shows. A pipe says that someone sleeps in a read
// or a write, but not who, and its ends are inherited. So the wait goes to the likeliest holder of that
// end: the innermost that is asleep and is not known to wait for something else.
func attachPipeWaits(processes []Process, tables []fileTable) {
	type side struct {
		pipe  uint64
		reads bool
	}
	unclaimed, holders := map[side]bool{}, map[side]int{}
	for _, table := range tables {
		for _, end := range table.pipes {
			holders[side{end.Pipe, end.Reads}]++
			if end.Reads {
				unclaimed[side{end.Pipe, true}], unclaimed[side{end.Pipe, false}] = end.ReaderSleeps, end.WriterSleeps
			}
		}
	}
	// An end that one process has to itself is certain, and rules that process out for the shared ones.
	for _, shared := range []bool{false, true} {
		for i := range slices.Backward(processes) {
			for _, end := range tables[i].pipes {
				at := side{end.Pipe, end.Reads}
				if unclaimed[at] && (shared || holders[at] == 1) {
					claimed := claim(&processes[i], end)
					unclaimed[at] = !claimed
				}
			}
		}
	}
}

// claim takes the last thread that is free, since a wait of the first would say that the whole program is blocked.
func claim(p *Process, end pipeEnd) bool {
	for i := range slices.Backward(p.Threads) {
		t := &p.Threads[i]
		if t.Call != CallHidden || t.State != Sleeping {
			continue
		}
		t.Call, t.Waits = CallRead, []Wait{{FD: end.fd, Write: !end.Reads}}
		if !end.Reads {
			t.Call = CallWrite
		}
		return true
	}
	return false
}
