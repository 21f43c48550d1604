//go:build darwin || standin

package proc

// runningImage is empty: only its file leads to this process's program.
const runningImage = ""

// InitReaps is true, as launchd reaps every orphan.
func InitReaps() bool { return true }

// ProcessesAreScarce is false: the limits on processes do not count threads here.
func ProcessesAreScarce() bool { return false }

// DropIdleCode does nothing.
func DropIdleCode() {}
