// Package ops carries out each verb, from its options to a report, for both the command line and MCP.
package ops

import (
	"context"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobclient"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/units"
)

// Call is the setting of one call.
type Call struct {
	Began time.Time
	// Limit, if not 0, bounds the call but not its work, which goes on.
	Limit time.Duration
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
	// provisional takes its place after one that was run as a job.
	provisional *jobclient.Provisional
}

// Save keeps a foreground run's output, and returns the record's id or "".
func (r Reply) Save() string {
	if r.provisional != nil {
		return r.provisional.Save()
	}
	return r.Supervisor.Save()
}

// Close is for a reply that its supervisor does not print.
func (r Reply) Close() {
	r.Supervisor.Close()
	r.provisional.Close()
}

// defaultCallLimit is within the 60 s after which common MCP clients give up on a call.
const defaultCallLimit = 50 * time.Second

// CallLimit returns the limit that a server puts on each call.
func CallLimit(call *Call, o *option.Serve) (time.Duration, error) {
	c := call.checker()
	limit := c.duration(setting{"--call-limit", o.CallLimit}, defaultCallLimit)
	return limit, c.err
}

// timeout is how long the call may wait if it is to answer within its Limit, or 0 for any time.
func (c *Call) timeout() time.Duration { return max(c.Limit-engine.Margin, c.Limit/2) }

// Failed returns the reply of a call that started nothing.
func (c *Call) Failed(err error) Reply { return Reply{Report: report.Failure(err, c.Delivery.Caller)} }

func (c *Call) jobs() jobclient.Client {
	return jobclient.Client{
		Began: c.Began, Timeout: c.timeout(), Signals: c.Signals,
		Format: c.Delivery.Format, Console: c.Console, OnBeat: c.OnBeat,
	}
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
	done, caller := make(chan Reply, 1), c.Delivery.Caller
	go func() {
		r, err := operation(ctx)
		if err != nil {
			r = report.Failure(err, caller)
		}
		done <- Reply{Report: r}
	}()
	var expired <-chan time.Time
	if c.Limit > 0 {
		expired = time.After(time.Until(c.Began.Add(c.timeout())))
	}
	select {
	case reply := <-done:
		cancel()
		return reply
	case <-expired:
		time.AfterFunc(time.Minute, cancel) // What was begun, such as a stop, goes on.
		var unfinished Reply
		unfinished.Report.Fail(report.Problemf(envelope.StillRunning,
			"the call was not over within the server's limit of %s; what it began goes on", units.Format(c.Limit)).
			Suggest(caller.Say("See how things stand with `timebox proc list`.")))
		return unfinished
	case sig := <-c.Signals:
		cancel()
		return cancelled(sig, "")
	}
}
