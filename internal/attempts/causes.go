package attempts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/sys"
)

// Causes is a set of the ways in which an attempt can fail.
type Causes uint8

// The causes. A timeout in the connect phase is both of the last two.
const (
	Failure Causes = 1 << iota
	Timeout
	Connect
	AnyCause = Failure | Timeout | Connect
)

// RetryOn says which outcomes of an attempt call for another.
type RetryOn struct {
	Causes Causes
	// Statuses are retried whatever Causes says.
	Statuses []int
}

// ParseRetryOn reads a list such as "timeout,connect,75".
func ParseRetryOn(list string) (on RetryOn, err error) {
	names := []string{"failure", "timeout", "connect"}
	for item := range strings.SplitSeq(list, ",") {
		word := strings.ToLower(strings.TrimSpace(item))
		status, err := strconv.Atoi(word)
		switch {
		case slices.Contains(names, word):
			on.Causes |= 1 << slices.Index(names, word)
		case err == nil && IsFailureStatus(status):
			on.Statuses = append(on.Statuses, status)
		default:
			return on, fmt.Errorf("%q is not one of %s, or an exit status from 1 to 255",
				item, strings.Join(names, ", "))
		}
	}
	return on, nil
}

// IsFailureStatus reports whether a command can fail with that exit status.
func IsFailureStatus(status int) bool { return status > 0 && (status <= 255 || sys.OnWindows) }

// coversExit reports whether a command that has ended by itself is run again.
func (on RetryOn) coversExit(exit sys.Exit) bool {
	if exit.Signal != 0 {
		return on.Causes&Failure != 0 || slices.Contains(on.Statuses, exitcodes.ForSignal(int(exit.Signal)))
	}
	// Beside success, that is how a shell says that it could not start the command, or that someone interrupted it.
	final := []int{exitcodes.OK, exitcodes.NotExecutable, exitcodes.NotFound, exitcodes.ForSignal(int(sys.Interrupt))}
	return slices.Contains(on.Statuses, exit.Code) || on.Causes&Failure != 0 && !slices.Contains(final, exit.Code)
}

// covers reports whether an attempt with that result calls for another. One that fell in the connect phase
// does so even if it had made a connection; see [RetryOn.needsNoConnection].
func (on RetryOn) covers(result *engine.Result) bool {
	e := &result.Report.Envelope
	if e.Error == nil {
		return false
	}
	switch e.Error.Code {
	case envelope.CommandFailed:
		return on.coversExit(sys.Exit{Code: e.Meta.ExitCode})
	case envelope.CommandKilled:
		return on.Causes&Failure != 0 || slices.Contains(on.Statuses, e.Meta.ExitCode)
	case envelope.MemoryLimit:
		return on.Causes&Failure != 0
	case envelope.Timeout, envelope.ConnectTimeout, envelope.IdleTimeout, envelope.Stalled:
		return on.Causes&Timeout != 0 || on.Causes&Connect != 0 && result.WasConnecting
	}
	return false
}

// needsNoConnection reports whether a limit is retried only if no request can have arrived.
func (on RetryOn) needsNoConnection() bool { return on.Causes&(Timeout|Connect) == Connect }
