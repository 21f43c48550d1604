// Package exitcodes names the exit codes that timebox chooses itself.
// Any other code is the command's own.
package exitcodes

const (
	// OK means that the call succeeded.
	OK = 0
	// StillRunning means that a job lives on: wait again, do not start it again.
	StillRunning = 75
	// Timeout means that a limit fired and the command is gone.
	Timeout = 124
	// Failure is an error of timebox itself, such as a bad flag.
	Failure = 125
	// NotExecutable means that the command was found but could not be run.
	NotExecutable = 126
	// NotFound means that the command was not found.
	NotFound = 127
)

// ForSignal returns the code that a shell reports for death by signal number n.
func ForSignal(n int) int { return 128 + n }
