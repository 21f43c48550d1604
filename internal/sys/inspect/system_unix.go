//go:build unix

package inspect

// IsPartOfSystem reports whether p is one that not even an administrator's call should end.
func IsPartOfSystem(p Process) bool { return p.PID <= 1 }
