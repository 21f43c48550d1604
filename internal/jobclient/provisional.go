package jobclient

import (
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

// Provisional is the record of a foreground run that was made a job in case it outlasted the call, and did not.
type Provisional struct {
	id    string
	saved bool
}

// AsForeground makes the report of a finished job read as a foreground run's. It returns nil if the record is gone.
func AsForeground(r *report.Report) *Provisional {
	data := r.Envelope.Data
	var p *Provisional
	if data.ID != "" {
		p = &Provisional{id: data.ID}
	}
	data.Process = envelope.Process{Exit: data.Exit}
	// What a full disk has kept from the record is lost only if the envelope leaves it out.
	r.Envelope.Warnings = slices.DeleteFunc(r.Envelope.Warnings, func(w envelope.Warning) bool {
		unsaved := w.Code == envelope.WarnOutputLost && w.Context != nil
		if unsaved {
			r.Unsaved = w.Context.OmittedBytes
		}
		return unsaved
	})
	if failure := r.Envelope.Error; failure != nil && failure.Code == envelope.JobLost {
		r.Fail(report.Problemf(envelope.Internal, "timebox's second process died, and left no result").
			Suggest("Check what the command had done before you retry."))
	}
	return p
}

// Save keeps the record as that of a foreground run, and returns its id.
func (p *Provisional) Save() string {
	p.saved = true
	if record, err := Find(p.id); err == nil {
		_ = record.MarkAsForeground() // At worst it is listed among the jobs.
	}
	return p.id
}

// Close removes the record unless it was saved. A nil Provisional may be closed.
func (p *Provisional) Close() {
	if p == nil || p.saved {
		return
	}
	store, err := jobstore.Open()
	if err == nil {
		_ = store.Remove(p.id) // Pruning takes one that stays.
	}
}
