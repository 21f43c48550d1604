// Package ops carries out each verb, from options to a report, for both the command line and MCP.
//
// The option structs are the one definition of the flags: their tags drive parsing, help, the manual
// page and completion. Values stay text until they are checked here, so that every way in gives the
// same errors.
package ops

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
)

// Call is the setting of one call.
type Call struct {
	Began time.Time
	// Signals cancel the call.
	Signals  chan os.Signal
	Delivery console.Delivery
	// Console is where heartbeats and live output go. It is nil for a call whose stdio is not its own,
	// which gets heartbeats through OnBeat and its envelope in the Reply.
	Console *console.Console
	OnBeat  func(line string)
	// Spare is a foreground supervisor that was started ahead of time. A run that uses it sets it to nil.
	Spare *supervisor.Process
}

// Reply is the result of a call.
type Reply struct {
	// Report is still to be delivered, unless Delivered is true.
	Report    report.Report
	Delivered bool
	supervisor.Outcome
}

func failed(err error) Reply { return Reply{Report: report.Failure(err)} }

func cancelled(r report.Report, sig os.Signal, consequence string) Reply {
	r.Cancel(sig.(syscall.Signal), consequence)
	return Reply{Report: r, Outcome: supervisor.Outcome{Signal: sig.(syscall.Signal)}}
}

// interruptible runs an operation that does not watch for signals itself.
func (c *Call) interruptible(operation func(context.Context) (report.Report, error)) Reply {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan Reply, 1)
	go func() {
		if r, err := operation(ctx); err != nil {
			done <- failed(err)
		} else {
			done <- Reply{Report: r}
		}
	}()
	select {
	case reply := <-done:
		return reply
	case sig := <-c.Signals:
		return cancelled(report.Report{}, sig, "")
	}
}
