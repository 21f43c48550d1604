package attempts

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/report"
)

// Beat returns the state of the series for a heartbeat, gap after the previous one.
func (s *Series) Beat(gap time.Duration) heartbeat.Beat {
	run, waiting := s.stage()
	beat := heartbeat.Beat{Elapsed: time.Since(s.host.Began)}
	if run != nil {
		beat = run.Beat(gap)
	} else {
		beat.Waiting = waiting().doing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.policy.Attempts > 1 {
		beat.Attempt, beat.Attempts = s.attempt, s.policy.Attempts
	}
	return beat
}

// SilentSince returns when the command last printed anything.
func (s *Series) SilentSince() (since time.Time) {
	s.withRun(func(run *engine.Run) { since = run.SilentSince() })
	return since
}

// Terminal is [engine.Run.Terminal].
func (s *Series) Terminal() (free bool, prompt string) {
	run, _ := s.stage()
	if run == nil {
		return engine.CallerHasTerminal(s.host.CallerGroup), ""
	}
	return run.Terminal()
}

// View is [engine.Run.View], or says what is waited for.
func (s *Series) View(patient bool) report.View {
	s.mu.Lock()
	run, waiting, past, attempt := s.current, s.waiting, s.past, s.attempt
	s.mu.Unlock()
	var view report.View
	if waiting == nil {
		view = run.View(patient)
	} else {
		w := waiting()
		view = report.View{Diagnosis: w.diagnosis, Doing: "it is " + w.doing, Ports: []int{}}
		view.Report = report.Unfinished(&report.Problem{Code: envelope.StillRunning, Message: "still running"})
		view.Report.Envelope.Partial = run != nil
	}
	if s.policy.Attempts > 0 {
		past.addTo(&view.Report, attempt)
	}
	return view
}
