package engine

import (
	"fmt"

	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// explainSignal says where a signal that timebox did not send may have come from, or returns "".
func (r *Run) explainSignal(sig sys.Signal) string {
	switch sig.Name() {
	case "KILL":
		if r.ranOutOfMemory() {
			return "The kernel's OOM killer struck in this cgroup during the run: it ran out of memory. Make it use less, or give it more."
		}
		return "The usual sender is the kernel, when memory runs out."
	case "SEGV", "BUS", "ILL", "FPE":
		return "That is a crash in machine code, which a retry will most likely repeat."
	case "ABRT":
		return "It aborted itself, as after a failed assertion; the output may say why."
	case "PIPE":
		return "The reader of its output had left."
	}
	return ""
}

func (r *Run) ranOutOfMemory() bool {
	before := r.watcher.memoryKills.Load()
	now, known := inspect.MemoryKills()
	return before != nil && known && now > *before
}

// explainStatus is for the statuses by which a shell reports a signal, and returns "" for any other.
func (r *Run) explainStatus(status int) string {
	sig := sys.Signal(status - exitcodes.ForSignal(0))
	if sig <= 0 || sig > sys.LastSignal {
		return ""
	}
	cause := r.explainSignal(sig)
	if cause == "" {
		return ""
	}
	return fmt.Sprintf("Status %d is how a shell reports that the signal %s ended a program. %s", status, sig, cause)
}
