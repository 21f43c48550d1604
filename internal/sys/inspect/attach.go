package inspect

import (
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// Status is what must be known of a process before asking its runtime for stacks.
type Status struct {
	// InnerPID is the pid that it has in its own namespace.
	InnerPID int
	// User is its effective user id.
	User            int
	Caught, Ignored Signals
	// Blocked is the mask of its first thread, where that is shown.
	Blocked Signals
	// Root is where its root folder can be reached, and Temporary the system's temporary folder as it sees that.
	Root, Temporary string
	// Started is known where Mappings are not.
	Started time.Time
}

// Signals is a set, with the lowest bit for the signal 1.
type Signals uint64

// Has reports whether a signal is in the set.
func (s Signals) Has(sig sys.Signal) bool { return s&(1<<(sig-1)) != 0 }
