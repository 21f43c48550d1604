package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/progress"
)

// stabilize removes what differs between two runs of one command.
func stabilize(e *envelope.Envelope, steps *progress.Steps) {
	e.Meta.DurationMS = 0
	if e.Error != nil {
		e.Error.Message = withoutPIDs(e.Error.Message)
		if e.Error.Diagnosis != nil {
			e.Error.Message, _, _ = strings.Cut(e.Error.Message, ": ") // The diagnosis in words follows.
		}
		e.Error.Diagnosis, e.Error.Suggestion = nil, ""
	}
	if data := e.Data; data != nil {
		data.Process, data.Diagnosis = stableProcess(data.Process), nil
		if steps != nil && data.CompletedSteps != nil {
			data.CompletedSteps, data.CurrentStep = append([]string{}, steps.Completed...), steps.Current
		}
		data.Processes = stableProcesses(data.Processes)
		data.EarlierAttempts = stableAttempts(data.EarlierAttempts)
		if data.KilledPIDs != nil {
			data.KilledPIDs = make([]int, len(data.KilledPIDs))
		}
	}
	for i, warning := range e.Warnings {
		e.Warnings[i].Message = withoutPIDs(warning.Message)
		if context := warning.Context; context != nil {
			context.Processes, context.Diagnosis = stableProcesses(context.Processes), nil
		}
	}
}

func stableAttempts(attempts []envelope.Attempt) []envelope.Attempt {
	attempts = slices.Clone(attempts)
	for i := range attempts {
		attempts[i].DurationMS, attempts[i].Message = 0, withoutPIDs(attempts[i].Message)
		attempts[i].Message, _, _ = strings.Cut(attempts[i].Message, ": ")
	}
	return attempts
}

func stableProcesses(processes []envelope.Process) []envelope.Process {
	processes = slices.Clone(processes)
	for i, p := range processes {
		processes[i] = stableProcess(p)
	}
	return processes
}

func stableProcess(p envelope.Process) envelope.Process {
	if p.PID != nil {
		p.PID = new(0)
	}
	if p.RuntimeMS != nil {
		p.RuntimeMS = new(int64(0))
	}
	if p.StartedAt != "" {
		p.StartedAt = "1970-01-01T00:00:00Z"
	}
	return p
}

// withoutPIDs undoes text.Process.
func withoutPIDs(message string) string {
	return regexp.MustCompile(` \(pid \d+\)`).ReplaceAllString(message, "")
}
