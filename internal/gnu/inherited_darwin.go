package gnu

import (
	"os/signal"
	"syscall"

	"github.com/timebox/timebox/internal/sys"
)

// inheritedIgnored reports whether sig was ignored when this process started. It can tell only for HUP and INT.
func inheritedIgnored(sig sys.Signal) bool { return signal.Ignored(syscall.Signal(sig)) }
