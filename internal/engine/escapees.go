package engine

import (
	"os"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// findEscapees returns what holds the output open or bears the tree's mark and is not in the tree, or nil.
// Either can be handed to a stranger, so it is reason enough to name a process, but not to signal it.
func (r *Run) findEscapees() *remains {
	var files []string
	mark := r.tree.Mark()
	for _, p := range r.pumps {
		if p.heldOpen && (inspect.LosesOrphans || mark != "") {
			files = append(files, p.file)
		}
	}
	if len(files) == 0 && mark == "" {
		return nil
	}
	// With an empty tree, the open output proves that there is some holder.
	unlisted := &remains{}
	if r.remains != nil || len(files) == 0 {
		unlisted = nil
	}
	answer := make(chan *remains, 1)
	go func() {
		holders, complete := inspect.Escapees(files, mark, os.Getpid())
		named := slices.DeleteFunc(namesOf(holders), r.remains.include)
		switch {
		case len(named) > 0:
			answer <- &remains{processes: named}
		case complete:
			answer <- nil
		default:
			answer <- unlisted
		}
	}()
	select {
	case escapees := <-answer:
		return escapees
	case <-r.output.hurry:
	case <-time.After(Margin):
	}
	return unlisted
}

func (r *Run) warnOfEscapees(rep *report.Report) {
	if r.escapees == nil {
		return
	}
	code := envelope.WarnLeftoverProcesses
	if r.forced() || r.endsLeftovers() {
		code = envelope.WarnSurvivors
	}
	list, context := nameAll(r.escapees.processes)
	rep.Warn(code, report.Escaped+list, context)
}
