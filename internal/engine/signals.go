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
			return "The kernel's OOM killer struck in this cgroup during the run; make it use less memory, or give it more."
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

// explainWindowsStatus is for the statuses by which Windows says why it ended a program, and returns "" for any other.
func explainWindowsStatus(status uint32) string {
	cause := ""
	switch status {
	case 0xC0000005, 0xC000001D, 0xC0000094, 0xC00000FD, 0xC0000374, 0xC0000409:
		cause = "a crash in machine code, which a retry will most likely repeat"
	case 0xC0000135, 0xC0000139, 0xC000007B:
		cause = "that a DLL which the program needs is missing or does not fit"
	case 0xC000013A:
		cause = "that Ctrl-C or Ctrl-Break ended the program"
	default:
		return ""
	}
	return fmt.Sprintf("That status is 0x%X, by which Windows reports %s.", status, cause)
}

// explainStatus is for the statuses by which a shell reports a signal or Windows a fault, and returns "" for any other.
func (r *Run) explainStatus(status int) string {
	if sys.OnWindows {
		return explainWindowsStatus(uint32(status))
	}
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
