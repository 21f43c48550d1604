// Package heartbeat says when a running command is reported on, and in what words.
package heartbeat

import (
	"fmt"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
)

// maxLine bounds a heartbeat line in bytes, newline included.
const maxLine = 200

// Beat is the state of a running command at one moment.
type Beat struct {
	Elapsed time.Duration
	// LastLine is the command's latest line of output, finished or not.
	LastLine string
	// Silent is how long the command has printed nothing, or 0 if it has not gone quiet.
	Silent time.Duration
	// Waiting says in a few words what a quiet command is doing, if that is known.
	Waiting  string
	Progress *envelope.Progress
	// Attempt is the number of the latest of at most Attempts. Both are 0 without retries.
	Attempt, Attempts int
}

// String returns the heartbeat line without its newline. It is shorter than 200 bytes
// and holds no control characters, whatever the command printed.
func (b Beat) String() string {
	prefix := fmt.Sprintf("[%3ds] ", int64(b.Elapsed/time.Second))
	if b.Attempt > 0 {
		prefix += fmt.Sprintf("attempt %d/%d: ", b.Attempt, b.Attempts)
	}
	status := text.OneLine(b.Waiting)
	if b.Silent >= time.Second {
		status = joinNonEmpty(fmt.Sprintf("silent %ds", int64(b.Silent/time.Second)), ", ", status)
	}
	const separator = " | "
	status = text.Clip(status, maxLine*2/3)
	line := text.Clip(text.OneLine(b.LastLine), maxLine-1-len(prefix)-len(separator)-len(status))
	if line == "" && status == "" {
		return prefix + "no output yet"
	}
	return prefix + joinNonEmpty(line, separator, status)
}

func joinNonEmpty(left, separator, right string) string {
	if left == "" || right == "" {
		return left + right
	}
	return left + separator + right
}

// Next returns the time, counted from the start, of the first beat after elapsed.
// With an interval of 0 the beats back off: 10s, 30s, 70s and then every minute.
func Next(interval, elapsed time.Duration) time.Duration {
	switch {
	case interval > 0:
		return (elapsed/interval + 1) * interval
	case elapsed < 10*time.Second:
		return 10 * time.Second
	case elapsed < 30*time.Second:
		return 30 * time.Second
	default:
		return 10*time.Second + Next(time.Minute, elapsed-10*time.Second)
	}
}
