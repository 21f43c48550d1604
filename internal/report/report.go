// Package report holds an outcome before it is fitted into an envelope of bounded size.
package report

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/signals"
)

// Report is an envelope whose output has not been cut to size yet.
// It is stored in job records, so its JSON form is part of the record format.
type Report struct {
	Envelope envelope.Envelope `json:"envelope"`
	// A nil excerpt is left out of the envelope.
	Stdout *excerpt.Excerpt `json:"stdout,omitempty"`
	Stderr *excerpt.Excerpt `json:"stderr,omitempty"`
	Output *excerpt.Excerpt `json:"output,omitempty"`
	// Filtered means that a line filter dropped some of the output.
	Filtered bool `json:"filtered,omitempty"`
}

// Success returns the report of a call that worked.
func Success(data *envelope.Data) Report { return Report{Envelope: envelope.Envelope{Data: data}} }

// Problem is an error that knows its envelope code.
type Problem struct {
	Code       envelope.Code
	Message    string
	Suggestion string
}

func (p *Problem) Error() string { return p.Message }

// Problemf returns a Problem with a formatted message.
func Problemf(code envelope.Code, format string, args ...any) *Problem {
	return &Problem{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns a Problem that blames the caller's input.
func Invalid(format string, args ...any) *Problem {
	return Problemf(envelope.InvalidArgument, format, args...)
}

// Suggest adds what to do next.
func (p *Problem) Suggest(suggestion string) *Problem {
	p.Suggestion = suggestion
	return p
}

// Failure returns the report of a call that started nothing. An error other than a Problem is INTERNAL.
func Failure(err error) Report {
	problem, ok := errors.AsType[*Problem](err)
	if !ok {
		problem = &Problem{Code: envelope.Internal, Message: err.Error()}
	}
	var r Report
	r.Fail(problem)
	r.Envelope.Error.Phase = envelope.PhaseValidation
	return r
}

// Unfinished returns the partial report of a command whose end is not known.
func Unfinished(problem *Problem) Report {
	r := Success(&envelope.Data{Process: envelope.Process{Exit: &envelope.Exit{}}, CompletedSteps: []string{}})
	r.Envelope.Partial = true
	r.Fail(problem)
	return r
}

// Fail sets the error and, where the code determines it, the exit code.
func (r *Report) Fail(problem *Problem) {
	r.Envelope.Error = &envelope.Error{
		Code: problem.Code, Phase: envelope.PhaseExecution, Message: problem.Message, Suggestion: problem.Suggestion,
	}
	for _, info := range envelope.Codes() {
		if info.Code == problem.Code {
			r.Envelope.Meta.ExitCode = info.ExitCode
		}
	}
}

// Cancel marks the call as cancelled by sig. The consequence, if any, completes the message.
func (r *Report) Cancel(sig syscall.Signal, consequence string) {
	message := "cancelled by " + signals.FullName(sig)
	if consequence != "" {
		message += "; " + consequence
	}
	r.Fail(&Problem{Code: envelope.Cancelled, Message: message})
	r.Envelope.Meta.ExitCode = exitcodes.ForSignal(int(sig))
	if r.Envelope.Data == nil {
		r.Envelope.Error.Phase = envelope.PhaseValidation
	}
}

// Warn adds a warning.
func (r *Report) Warn(code envelope.WarningCode, message string, context *envelope.WarningContext) {
	r.Envelope.Warnings = append(r.Envelope.Warnings, envelope.Warning{Code: code, Message: message, Context: context})
}

// Trim returns a copy for storing, with at most room bytes at each end of a stream and without
// JSON values of more than maxJSON bytes.
func (r Report) Trim(room, maxJSON int) Report {
	f := fitter{Report: r.clone()}
	for _, kept := range []**excerpt.Excerpt{&f.Stdout, &f.Stderr} {
		if *kept != nil {
			*kept = new((*kept).Trim(room))
		}
	}
	for _, field := range f.jsonFields() {
		if len(*field.value) > maxJSON {
			f.dropJSON(field, "it is too large to store")
		}
	}
	return f.Report
}
