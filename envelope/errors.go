package envelope

import "github.com/timebox/timebox/exitcodes"

// Error says why a call failed.
type Error struct {
	Code    Code   `json:"code"`
	Phase   Phase  `json:"phase"`
	Message string `json:"message"`
	// Suggestion says what to do next.
	Suggestion string     `json:"suggestion,omitempty"`
	Diagnosis  *Diagnosis `json:"diagnosis,omitempty"`
}

// Error returns the code and the message. A nil *Error is not a nil error, so compare before you convert.
func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Phase is how far a failed call got.
type Phase string

// The phases. In PhaseValidation nothing was started.
const (
	PhaseValidation Phase = "validation"
	PhaseConnect    Phase = "connect"
	PhaseExecution  Phase = "execution"
)

// Code is the stable name of a failure. The set may grow.
type Code string

// The error codes. [Codes] gives the meaning and exit code of each.
const (
	CommandFailed        Code = "COMMAND_FAILED"
	CommandKilled        Code = "COMMAND_KILLED"
	Timeout              Code = "TIMEOUT"
	ConnectTimeout       Code = "CONNECT_TIMEOUT"
	IdleTimeout          Code = "IDLE_TIMEOUT"
	Stalled              Code = "STALLED"
	MemoryLimit          Code = "MEMORY_LIMIT"
	NotReady             Code = "NOT_READY"
	StillRunning         Code = "STILL_RUNNING"
	PollLimit            Code = "POLL_LIMIT"
	Cancelled            Code = "CANCELLED"
	InvalidArgument      Code = "INVALID_ARGUMENT"
	Internal             Code = "INTERNAL"
	JobNotFound          Code = "JOB_NOT_FOUND"
	JobExists            Code = "JOB_EXISTS"
	JobLost              Code = "JOB_LOST"
	ScriptNotFound       Code = "SCRIPT_NOT_FOUND"
	PortBusy             Code = "PORT_BUSY"
	CommandNotExecutable Code = "COMMAND_NOT_EXECUTABLE"
	CommandNotFound      Code = "COMMAND_NOT_FOUND"
)

// CodeInfo documents one error code.
type CodeInfo struct {
	Code Code `json:"code"`
	// ExitCode is 0 where it depends on the command's status or on a signal.
	ExitCode int    `json:"exit_code,omitempty"`
	Meaning  string `json:"meaning"`
}

// Codes lists every error code.
func Codes() []CodeInfo {
	return []CodeInfo{
		{CommandFailed, 0, "The command exited non-zero; timebox exits with the same code."},
		{CommandKilled, 0, "Signal n, which timebox did not send, ended the command; the exit code is 128+n."},
		{Cancelled, 0, "timebox got signal n, or the job was stopped; the exit code is 128+n."},
		{Timeout, exitcodes.Timeout, "The overall limit, an attempt's, or a job's lifetime ran out."},
		{ConnectTimeout, exitcodes.Timeout, "The command waited too long for a TCP handshake or a DNS answer."},
		{IdleTimeout, exitcodes.Timeout, "The command printed nothing for too long."},
		{Stalled, exitcodes.Timeout, "The process tree showed no sign of work for too long, or was a test run that could never go on."},
		{MemoryLimit, exitcodes.Timeout, "The process tree held too much memory."},
		{NotReady, exitcodes.Timeout, "A job did not become ready, and is gone; or a service did not come up."},
		{StillRunning, exitcodes.StillRunning, "The wait is over but the job lives on."},
		{PollLimit, exitcodes.StillRunning, "Too many reads in a row found no new output; the job lives on."},
		{InvalidArgument, exitcodes.Failure, "A flag, operand, variable or project file is wrong."},
		{Internal, exitcodes.Failure, "timebox itself failed."},
		{JobNotFound, exitcodes.Failure, "No record has that id or token."},
		{JobExists, exitcodes.Failure, "A live job has that id."},
		{JobLost, exitcodes.Failure, "The job's timebox process vanished without leaving a result."},
		{ScriptNotFound, exitcodes.Failure, "The project has no script of that name."},
		{PortBusy, exitcodes.Failure, "The port could not be freed."},
		{CommandNotExecutable, exitcodes.NotExecutable, "The command exists but cannot be run."},
		{CommandNotFound, exitcodes.NotFound, "The command does not exist."},
	}
}
