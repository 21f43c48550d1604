package envelope

import "encoding/json"

// Data is what a call produced. Each verb fills only its own fields.
type Data struct {
	Process

	// Stdout and Stderr are nil when the output is not part of the envelope.
	Stdout *string `json:"stdout,omitempty"`
	Stderr *string `json:"stderr,omitempty"`
	// JSON is the value that --select picked. It takes the place of Stdout.
	JSON json.RawMessage `json:"json,omitempty"`
	// Output is the text that "proc output" read.
	Output *string `json:"output,omitempty"`
	// Truncated is true if output was cut to fit. A run leaves it nil otherwise.
	Truncated *bool `json:"truncated,omitempty"`

	// CompletedSteps is never nil in a partial envelope.
	CompletedSteps []string  `json:"completed_steps,omitzero"`
	CurrentStep    string    `json:"current_step,omitempty"`
	Progress       *Progress `json:"progress,omitempty"`
	// LastJSON is the last complete JSON object line on stdout.
	LastJSON json.RawMessage `json:"last_json,omitempty"`

	// EarlierAttempts are the latest five before the one that the envelope describes.
	EarlierAttempts []Attempt `json:"earlier_attempts,omitempty"`

	// Ports and Diagnosis describe a live job.
	Ports     []int      `json:"ports,omitzero"`
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`

	// Failure is why a job failed, in "proc status". Output then has the lines that tell most of it.
	Failure *Error `json:"failure,omitempty"`

	// Port and KilledPIDs belong to "proc cleanup-port".
	Port       int   `json:"port,omitempty"`
	KilledPIDs []int `json:"killed_pids,omitzero"`
	// Processes are the jobs of "proc list" or the listeners of "proc cleanup-port".
	Processes   []Process `json:"processes,omitzero"`
	ActiveCount *int      `json:"active_count,omitempty"`
	TotalCount  *int      `json:"total_count,omitempty"`

	// Scripts belongs to "detect".
	Scripts []Script `json:"scripts,omitzero"`
}

// Attempt is a short account of a failed attempt.
type Attempt struct {
	// Number counts from 1.
	Number     int    `json:"attempt"`
	Code       Code   `json:"code"`
	Message    string `json:"message"`
	DurationMS int64  `json:"duration_ms"`
	// Output has the few lines that tell most of the failure.
	Output string `json:"output,omitempty"`
}

// Process describes a command, a job or some other process.
type Process struct {
	// ID names a job or a saved record.
	ID      string `json:"id,omitempty"`
	State   State  `json:"state,omitempty"`
	PID     *int   `json:"pid,omitempty"`
	Program string `json:"program,omitempty"`
	// Command is a job's command line, quoted for a POSIX shell.
	Command string `json:"command,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// StartedAt is in RFC 3339 form.
	StartedAt string `json:"started_at,omitempty"`
	RuntimeMS *int64 `json:"runtime_ms,omitempty"`
	// Exit is set wherever a run or a job's status is described.
	*Exit
}

// Exit says how a command ended. Both fields are empty while it runs.
type Exit struct {
	// ExitCode is nil unless the command exited by itself.
	ExitCode *int `json:"exit_code"`
	// Signal is the name of the signal that ended it, such as "SIGTERM".
	Signal string `json:"signal,omitempty"`
}

// State is where a job stands in its life.
type State string

// The states of a job. The last two are final.
const (
	StatePending  State = "pending"
	StateStarting State = "starting"
	StateRunning  State = "running"
	StateStopping State = "stopping"
	StateStopped  State = "stopped"
	StateFailed   State = "failed"
)

// Progress is how far the command said it was. Unknown parts are nil.
type Progress struct {
	Done    *float64 `json:"done,omitempty"`
	Total   *float64 `json:"total,omitempty"`
	Percent *float64 `json:"percent,omitempty"`
}

// Script is a task that a project's files define.
type Script struct {
	Name string `json:"name"`
	// Command is quoted for a POSIX shell.
	Command string `json:"command"`
	// Source is the name of the file that defines the script.
	Source    string `json:"source"`
	TimeoutMS int64  `json:"timeout_ms"`
}
