//go:build !darwin && !standin

package inspect

// LosesOrphans says whether a descendant can get out of a supervisor's reach.
const LosesOrphans = false

// MayDescendFrom is false, since no descendant is lost from sight here.
func MayDescendFrom(Process, int) bool { return false }

// LostHolders returns none, for the same reason.
func LostHolders([]string, int) []Process { return nil }
