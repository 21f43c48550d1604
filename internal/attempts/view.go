package attempts

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/report"
)

// Beat returns the state of the series for a heartbeat, gap after the previous one.
func (c *Series) Beat(gap time.Duration) heartbeat.Beat {
	run, waiting := c.stage()
	beat := heartbeat.Beat{Elapsed: time.Since(c.host.Began)}
	if run != nil {
		beat = run.Beat(gap)
	} else {
		beat.Waiting = waiting().doing
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.policy.Attempts > 1 {
		beat.Attempt, beat.Attempts = c.attempt, c.policy.Attempts
	}
	return beat
}

// SilentSince returns when the command last printed anything.
func (c *Series) SilentSince() (since time.Time) {
	c.withRun(func(run *engine.Run) { since = run.SilentSince() })
	return since
}

// Terminal is [engine.Run.Terminal].
func (c *Series) Terminal() (free bool, prompt string) {
	run, _ := c.stage()
	if run == nil {
		return engine.CallerHasTerminal(c.host.CallerGroup), ""
	}
	return run.Terminal()
}

// View is [engine.Run.View], or says what is waited for.
func (c *Series) View(patient bool) report.View {
	c.mu.Lock()
	run, waiting, past, attempt := c.current, c.waiting, c.past, c.attempt
	c.mu.Unlock()
	var view report.View
	if waiting == nil {
		view = run.View(patient)
	} else {
		w := waiting()
		view = report.View{Diagnosis: w.diagnosis, Doing: "it is " + w.doing, Ports: []int{}}
		view.Report = report.Unfinished(&report.Problem{Code: envelope.StillRunning, Message: "still running"})
		view.Report.Envelope.Partial = run != nil
	}
	if c.policy.Attempts > 0 {
		past.addTo(&view.Report, attempt)
	}
	return view
}
