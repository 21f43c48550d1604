package stack

import (
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// Rest is what a runtime knows of an idle process, and the system does not show. The zero value claims nothing.
// Its readers disturb nothing, and fail rather than leave out a timer.
type Rest struct {
	// Managed are the threads whose timeouts are the runtime's own business, since Timer stands for those that matter.
	Managed []int
	// HasTimer means that the program has one. None fires sooner than Timer after the process has started.
	HasTimer bool
	Timer    time.Duration
	// Routine, unless nil, recognises a signal that the runtime or a runner catches whatever the program does.
	Routine func(sys.Signal) bool
}

// AddTimer notes one of the program's.
func (r *Rest) AddTimer(delay time.Duration) {
	if !r.HasTimer || delay < r.Timer {
		r.HasTimer, r.Timer = true, delay
	}
}
