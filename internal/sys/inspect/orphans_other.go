//go:build !darwin && !standin

package inspect

// LosesOrphans says whether a descendant can always get out of a supervisor's reach. On Linux it can only where
// the supervisor is refused its orphans.
const LosesOrphans = false

// MayDescendFrom is false, since no descendant is lost from sight here.
func MayDescendFrom(Process, int) bool { return false }

// HasFreshPID is false, since a pid can be handed out again at any time.
func HasFreshPID(Process) bool { return false }
