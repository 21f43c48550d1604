// Package cli is the command line: it picks the verb, parses its flags and delivers the reply.
package cli

import (
	"time"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Main carries out the arguments that follow the program's name. It returns the exit code, unless it
// ends the process by the signal that cancelled the call.
func Main(args []string) int {
	// Until they are caught a signal ends this process, as it would have a moment earlier.
	signals, _ := proc.CatchCancels()
	call := &ops.Call{Began: time.Now(), Signals: signals, Console: console.Stderr()}
	call.Delivery.Indent = ipc.Stdout.IsTerminal()
	code := dispatch(call, args)
	// The caller can then finish reading while the system takes this process down.
	ipc.Release(ipc.Stdout, ipc.Stderr)
	return code
}
