package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
)

// stabilize removes what differs between two runs of one command.
func stabilize(e *envelope.Envelope) {
	e.Meta.DurationMS = 0
	stabilizeError(e.Error)
	if data := e.Data; data != nil {
		stabilizeError(data.Failure)
		data.Process, data.Diagnosis = stableProcess(data.Process), nil
		data.Processes = stableProcesses(data.Processes)
		data.EarlierAttempts = slices.Clone(data.EarlierAttempts)
		for i, attempt := range data.EarlierAttempts {
			data.EarlierAttempts[i].DurationMS = 0
			data.EarlierAttempts[i].Message = stableMessage(attempt.Code, attempt.Message)
		}
		if data.KilledPIDs != nil {
			data.KilledPIDs = make([]int, len(data.KilledPIDs))
		}
	}
	for i, warning := range e.Warnings {
		e.Warnings[i].Message = withoutPIDs(warning.Message)
		if warning.Code == envelope.WarnOutputLost {
			e.Warnings[i].Context = nil // How much a reader missed depends on timing.
		} else if context := warning.Context; context != nil {
			context.Processes = stableProcesses(context.Processes)
		}
	}
}

// stabilizeError keeps the cause that a failure's own output shows, but not the diagnosis of a hang.
func stabilizeError(e *envelope.Error) {
	switch {
	case e == nil:
	case e.Code == envelope.CommandFailed && e.Diagnosis != nil:
		cause := *e.Diagnosis
		cause.PID, cause.HolderPID = 0, 0
		e.Message, e.Suggestion, e.Diagnosis = withoutPIDs(e.Message), withoutPIDs(e.Suggestion), &cause
	case e.Diagnosis != nil || e.Code == envelope.Cancelled:
		e.Message, e.Suggestion, e.Diagnosis = stableMessage(e.Code, e.Message), "", nil
	default:
		e.Message = withoutPIDs(e.Message)
	}
}

// stableMessage leaves out the diagnosis of a hang, which follows a colon.
func stableMessage(code envelope.Code, message string) string {
	if code != envelope.CommandFailed {
		message, _, _ = strings.Cut(message, ": ")
	}
	return withoutPIDs(message)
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
