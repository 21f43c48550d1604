// Package report holds what happened, as a value that has no format and no bound yet.
package report

import (
	"errors"
	"fmt"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/sys"
)

// Report is an envelope whose output has not been cut to size yet.
type Report struct {
	Envelope envelope.Envelope
	// A nil excerpt is left out of the envelope.
	Stdout *excerpt.Excerpt
	Stderr *excerpt.Excerpt
	Output *excerpt.Excerpt
	// HasFilter means that the caller chose lines itself, and Filtered that this dropped some of the output.
	HasFilter, Filtered bool
	// Extents say where stdout and stderr stood, if that is known.
	Extents [2]Extent
	// Since says where in each raw stream this run's output starts, after that of earlier attempts.
	Since [2]int64
	// TestsPassed means that the output ends with the summary of a test run without failures.
	TestsPassed bool
	// Unsaved is how many bytes of the output its record lacks, or would lack.
	Unsaved int64
	// MaxOutput is the bound that a job was started with, if any. It serves where the call has none.
	MaxOutput int
}

// Success returns the report of a call that worked.
func Success(data *envelope.Data) Report { return Report{Envelope: envelope.Envelope{Data: data}} }

// Problem is an error that knows its envelope code. Its Suggestion holds no text of a user's, and may
// name options as the command line does.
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

// ProblemOf returns the Problem in err. Any other error is INTERNAL.
func ProblemOf(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	return &Problem{Code: envelope.Internal, Message: err.Error()}
}

// Failure returns the report of a call that started nothing.
func Failure(err error, caller option.Dialect) Report {
	var r Report
	r.Fail(ProblemOf(err))
	r.Envelope.Error.Phase = envelope.PhaseValidation
	r.Envelope.Error.Suggestion = caller.Say(r.Envelope.Error.Suggestion)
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
func (r *Report) Cancel(sig sys.Signal, consequence string) {
	message := "cancelled by " + sig.String()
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

// Unexamined is the message for output that a slow pattern was not given the time for.
const Unexamined = "some of the output could not be matched against the pattern in time"

// Escaped opens the warning of processes that have left a tree, which no stop reaches.
const Escaped = leftRunning + "an inherited file or variable links them to the command: "

const leftRunning = "left running, since only "

// IsEscape reports whether a warning, which may be a stored one, is of such processes.
func IsEscape(w envelope.Warning) bool { return strings.HasPrefix(w.Message, leftRunning) }

// View is a look at a run that goes on.
type View struct {
	Diagnosis envelope.Diagnosis
	// Doing is the diagnosis as a clause.
	Doing string
	Ports []int
	// Report is a partial STILL_RUNNING report with the output so far.
	Report Report
}
