package jobclient

import (
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

// markReturned notes how far the report's output goes, unless this call has filtered it and not asked for that.
func (w *waiter) markReturned(r *report.Report) {
	if r.Stdout == nil || w.hasOwnFilter() && !w.New {
		return
	}
	end := jobstore.Position{r.Extents[engine.Stdout].Bytes, r.Extents[engine.Stderr].Bytes}
	w.mark(r, func(reads *jobstore.Reads) { reads.Returned = reads.Returned.Later(end) })
}

// markSearched lets a later wait for the same pattern look for its next match.
func (w *waiter) markSearched(r *report.Report) {
	w.mark(r, func(reads *jobstore.Reads) { reads.Searched = reads.Searched.Later(w.follower.matchEnd) })
}

func (w *waiter) mark(r *report.Report, move func(*jobstore.Reads)) {
	if _, err := w.record.Reload(); err != nil {
		return // The marks would be another run's.
	}
	err := w.record.UpdateReads(move)
	if err != nil && w.New {
		warnOfLostMark(r, w.Format.Caller, err)
	}
}
