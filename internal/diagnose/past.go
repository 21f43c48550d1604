package diagnose

import (
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// past is what is kept of the run after its samples have been dropped.
type past struct {
	// start is the Start of the command's own process.
	start uint64
	// prints counts the samples that showed new text, printedAt is when the latest came, and printGap is the
	// time between that and the text before.
	prints              int
	printedAt, printGap time.Duration
	summary             summary
	// lostWorker is the latest fork that ended while its parent lived on.
	lostWorker struct{ pid, parent int }
}

func (h *History) remember(previous, now *Sample) {
	present := make(map[int]bool, len(now.Processes))
	for i := range now.Processes {
		p := &now.Processes[i]
		present[p.PID] = !p.Exiting
		if p.PID == h.Command && h.past.start == 0 {
			h.past.start = p.Start
		}
	}
	for i := range previous.Processes {
		if p := &previous.Processes[i]; p.Forked && !present[p.PID] && present[p.Parent] {
			h.past.lostWorker.pid, h.past.lostWorker.parent = p.PID, p.Parent
		}
	}
	at := now.At - now.Silent
	if now.Growth != previous.Growth {
		h.past.prints, h.past.printGap, h.past.printedAt = h.past.prints+1, at-h.past.printedAt, at
	}
	if now.Bytes != previous.Bytes {
		h.past.summary.update(now.Recent+now.Pending, previous.At, at)
	}
}

// bornAt is when a process began, counted like Sample.At.
func (h *History) bornAt(p *inspect.Process) time.Duration {
	if h.past.start == 0 || p.Start < h.past.start {
		return 0
	}
	return time.Duration(p.Start-h.past.start) * inspect.StartUnit
}
