package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// remains are the processes that are left when a run is over.
type remains struct {
	fate fate
	// processes is empty if they cannot be listed.
	processes []envelope.Process
}

func (left *remains) include(p envelope.Process) bool {
	return left != nil &&
		slices.ContainsFunc(left.processes, func(other envelope.Process) bool { return *other.PID == *p.PID })
}

// fate is why they are left.
type fate uint8

const (
	// leftAlone outlived a command that ended by itself.
	leftAlone fate = iota
	// spared ignored the first signal, and the caller wants no KILL.
	spared
	unkillable
	// dying were still being killed when the time was up.
	dying
)

// listRemains returns nil if all that is left is dead but for releasing its resources.
func (r *Run) listRemains(why fate) *remains {
	members, err := r.tree.Members()
	left := &remains{fate: why, processes: namesOf(members)}
	// An empty list proves nothing where some cannot be seen, nor of a tree that outruns the listing.
	unsure := err != nil || len(members) == 0 && (why == dying || !inspect.SeesEveryProcess())
	if len(left.processes) == 0 && (!unsure || r.tree.Empty()) {
		return nil
	}
	return left
}

// namesOf sorts by program, and leaves out those that are on their way out.
func namesOf(processes []inspect.Process) (named []envelope.Process) {
	for _, p := range processes {
		if !p.Exiting {
			named = append(named, envelope.Process{PID: new(p.PID), Program: text.OneLine(p.Name)})
		}
	}
	slices.SortStableFunc(named, func(a, b envelope.Process) int { return strings.Compare(a.Program, b.Program) })
	return named
}

func (r *Run) warnOfRemains(rep *report.Report) {
	if r.remains == nil {
		return
	}
	caller := r.spec.Caller
	code, message := envelope.WarnSurvivors, "could not be ended: %s"
	switch r.remains.fate {
	case leftAlone:
		code = envelope.WarnLeftoverProcesses
		message = "still running, with any further output dropped: %s" +
			caller.Offer("; --leftovers kill would end them")
	case spared:
		message = caller.Say("still running, since -k 0 sends no KILL: %s")
	case dying:
		message = "still being killed when the time was up: %s"
	}
	list, context := nameAll(r.remains.processes)
	rep.Warn(code, fmt.Sprintf(message, list), context)
}

// nameAll returns the processes for a warning's message and for its context.
func nameAll(processes []envelope.Process) (string, *envelope.WarningContext) {
	names := make([]string, len(processes))
	for i, p := range processes {
		names[i] = processName(p.Program, *p.PID)
	}
	list := cmp.Or(text.List(names, 5), "processes that cannot be listed")
	return list, &envelope.WarningContext{Processes: processes[:min(len(processes), 50)]}
}
