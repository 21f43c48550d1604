package engine

import (
	"time"

	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/progress"
	"github.com/timebox/timebox/internal/report"
)

// collected is the output as a report needs it.
type collected struct {
	stdout, stderr report.Captured
	extents        [2]report.Extent
	summary        progress.Summary
	selection      *report.Selection
	// unexamined means that a pattern was given up on.
	unexamined  bool
	testsPassed bool
	// shrunk means that there was no time for all that the streams had kept.
	shrunk bool
	// finding is set if the output was listened to for stacks.
	finding *diagnose.Finding
}

// collectBy takes the last of the output, and only as much as can be printed when it is due, if ever.
func (o *output) collectBy(due time.Time, budgetAsked int) collected {
	shrunk := false
	o.mu.Lock()
	for _, stream := range o.streams {
		if !due.IsZero() {
			lost := stream.Shrink(report.EndBudget(time.Until(due), budgetAsked))
			shrunk = shrunk || lost
		}
	}
	o.mu.Unlock()
	c := o.collect(o.hurry)
	c.shrunk = shrunk
	return c
}

// collect takes the output so far. The selection is given up once hurry is closed.
func (o *output) collect(hurry <-chan struct{}) collected {
	var c collected
	o.mu.Lock()
	stdout, stderr := o.streams[Stdout], o.streams[Stderr]
	c.stdout, c.stderr = report.Capture(stdout), report.Capture(stderr)
	c.summary = o.tracker.Summary(stdout.Pending(), stderr.Pending())
	for i, stream := range o.streams {
		c.extents[i] = report.Extent{Bytes: o.sizes[i], Lines: stream.Lines()}
	}
	c.unexamined = stdout.Abandoned() || stderr.Abandoned() || o.tracker.Abandoned()
	// Less output is shown whole anyway, and a short call is spared the search.
	const short = 1000
	c.testsPassed = o.bytes > short && o.tracker.TestsPassed(len(stdout.Pending())+len(stderr.Pending()))
	var selector *report.Selector
	if o.selector != nil {
		selector = new(*o.selector)
	}
	o.mu.Unlock()

	if selector != nil {
		c.selection = new(selector.Pick(hurry))
	}
	return c
}

// addTo adds the output to a report and, if the envelope is partial, what the output shows was done.
func (c collected) addTo(r *report.Report) {
	if c.selection != nil {
		c.selection.Apply(r)
	}
	r.SetOutput(c.stdout, c.stderr)
	r.Extents, r.TestsPassed = c.extents, c.testsPassed
	if c.shrunk {
		r.WarnOfHurry()
	}
	if r.Envelope.Error == nil {
		return
	}
	r.Envelope.ResumeToken = c.summary.ResumeToken
	if data := r.Envelope.Data; r.Envelope.Partial {
		data.CompletedSteps, data.CurrentStep = c.summary.Completed, c.summary.Current
		data.Progress, data.LastJSON = c.summary.Progress, c.summary.LastJSON
	}
}
