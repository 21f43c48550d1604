//go:build (amd64 || arm64) && !go1.27

package signals

import "syscall"

// inheritedHandlers returns the runtime's table of the dispositions that it found at start-up.
// No API exposes it, so assembly takes its address. The build constraint names only Go versions
// that were tested with this; any other gets inherited_other.go rather than a broken build.
func inheritedHandlers() *[Last + 1]uintptr

// InheritedIgnored reports whether sig was ignored when this process started.
func InheritedIgnored(sig syscall.Signal) bool {
	return inheritedHandlers()[sig] == ignoreAction
}
