// Package ops carries out each verb, from its options to a report, for both the command line and MCP.
package ops

import (
	"context"
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobclient"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys"
)

// Call is the setting of one call.
type Call struct {
	Began time.Time
	// Signals cancel the call.
	Signals  <-chan sys.Signal
	Delivery console.Delivery
	// Console is where heartbeats and live output go. It is nil for a call whose stdio is not its own,
	// which gets heartbeats through OnBeat.
	Console *console.Console
	OnBeat  func(heartbeat.Beat)
}

// Reply is the result of a call.
type Reply struct {
	Report report.Report
	// Cancel is what cancelled the call, if anything did.
	Cancel engine.Cancel
	// Supervisor is set after a foreground run. It can still save the output, and must be closed.
	Supervisor *supervisor.Process
}

// Failed returns the reply of a call that started nothing.
func (c *Call) Failed(err error) Reply { return Reply{Report: report.Failure(err, c.Delivery.Caller)} }

func (c *Call) jobs() jobclient.Client {
	return jobclient.Client{Began: c.Began, Signals: c.Signals, Format: c.Delivery.Format, Console: c.Console, OnBeat: c.OnBeat}
}

func replyTo(outcome jobclient.Outcome) Reply {
	reply := Reply{Report: outcome.Report}
	if outcome.Signal != 0 {
		reply.Cancel = engine.BySignal(outcome.Signal)
	}
	return reply
}

func cancelled(sig sys.Signal, consequence string) Reply {
	reply := Reply{Cancel: engine.BySignal(sig)}
	reply.Report.Cancel(sig, consequence)
	return reply
}

// interruptible runs an operation that does not watch for signals itself.
func (c *Call) interruptible(operation func(context.Context) (report.Report, error)) Reply {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done, caller := make(chan Reply, 1), c.Delivery.Caller
	go func() {
		r, err := operation(ctx)
		if err != nil {
			r = report.Failure(err, caller)
		}
		done <- Reply{Report: r}
	}()
	select {
	case reply := <-done:
		return reply
	case sig := <-c.Signals:
		return cancelled(sig, "")
	}
}
