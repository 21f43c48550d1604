//go:build !darwin && !standin

package inspect

// LosesOrphans says whether a descendant can get out of a supervisor's reach.
const LosesOrphans = false

// MayDescendFrom is false, since no descendant is lost from sight here.
func MayDescendFrom(Process, int) bool { return false }

// Escapees returns none, for the same reason.
func Escapees([]string, int) (found []Process, complete bool) { return nil, true }

// HasFreshPID is false, since a pid can be handed out again at any time.
func HasFreshPID(Process) bool { return false }
