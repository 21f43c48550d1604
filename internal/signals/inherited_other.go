//go:build !((amd64 || arm64) && !go1.27)

package signals

import (
	"os/signal"
	"syscall"
)

// InheritedIgnored reports whether sig was ignored when this process started.
// In this build it can tell only for HUP and INT.
func InheritedIgnored(sig syscall.Signal) bool { return signal.Ignored(sig) }
