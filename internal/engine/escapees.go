package engine

import (
	"os"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// findEscapees returns the processes that hold the output open although the tree is empty. A descriptor
// can be handed to a stranger, so holding one is reason enough to name a process, but not to signal it.
func (r *Run) findEscapees() []inspect.Process {
	var files []string
	for _, p := range r.pumps {
		if p.heldOpen && p.file != "" {
			files = append(files, p.file)
		}
	}
	if len(files) == 0 || r.remains != nil {
		return nil
	}
	found := make(chan []inspect.Process, 1)
	go func() { found <- inspect.LostHolders(files, os.Getpid()) }()
	select {
	case escapees := <-found:
		return escapees
	case <-r.output.hurry:
	case <-time.After(Margin):
	}
	return nil
}

func (r *Run) warnOfEscapees(rep *report.Report) {
	if len(r.escapees) == 0 {
		return
	}
	code, message := envelope.WarnLeftoverProcesses, "still running, with any further output dropped: "
	if r.forced() || r.endsLeftovers() {
		code, message = envelope.WarnSurvivors, "left alone, since nothing but the open output links them to the command: "
	}
	list, context := nameAll(namesOf(r.escapees))
	rep.Note(code, message+list, context)
}
