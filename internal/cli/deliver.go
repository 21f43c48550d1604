package cli

import (
	"errors"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// printText is for a verb that prints text instead of an envelope.
func printText(text string) int {
	if _, err := ipc.Stdout.Write([]byte(text)); err != nil {
		return exitcodes.Failure
	}
	return exitcodes.OK
}

// delivery takes a reply to the caller.
type delivery struct {
	*ops.Call
	ops.Reply
	// signalled is closed once the call has been cancelled, before or during the delivery, by signal.
	signalled chan struct{}
	signal    sys.Signal
}

// deliver prints a reply, and returns the exit code or ends the process as the reply was cancelled.
func deliver(call *ops.Call, reply ops.Reply) int {
	d := &delivery{Call: call, Reply: reply, signalled: make(chan struct{}), signal: reply.Cancel.Signal}
	go func() {
		if d.signal == 0 {
			d.signal = <-call.Signals
		}
		close(d.signalled)
	}()
	d.Report.Envelope.Meta.DurationMS = time.Since(call.Began).Milliseconds()
	call.Console.Finish(&d.Report)
	sealed, page := d.seal()
	err := d.print(page)
	d.finishPruning(sealed)
	code := sealed.Meta.ExitCode
	switch {
	case errors.Is(err, console.ErrGaveUp) && isClosed(d.signalled):
		d.Cancel, code = engine.BySignal(d.signal), exitcodes.ForSignal(int(d.signal))
	case err != nil && code == exitcodes.OK:
		code = exitcodes.Failure // A call whose envelope did not arrive is no success.
	}
	if d.Cancel.Reason == engine.ByTerminal {
		// The whole group would have had it, had the command not been holding the terminal.
		proc.SignalOwnGroup(d.Cancel.Signal)
	}
	if d.Cancel.Signal != 0 {
		proc.Die(d.Cancel.Signal)
	}
	return code
}

// seal makes the envelope. One of many megabytes takes seconds, so a signal meanwhile has it made
// again with little output.
func (d *delivery) seal() (envelope.Envelope, render.Page) {
	const quickBudget, timeout = 256 << 10, 50 * time.Millisecond
	if d.Cancel.Signal != 0 || d.Report.Size() <= quickBudget {
		return d.Delivery.Seal(d.Report, d.Supervisor.Save)
	}
	type fitted struct {
		envelope envelope.Envelope
		page     render.Page
	}
	done, whole, save := make(chan fitted, 1), d.Report, sync.OnceValue(d.Supervisor.Save)
	go func() {
		e, page := d.Delivery.Seal(whole, save)
		done <- fitted{e, page}
	}()
	signalled := d.signalled
	var expired <-chan time.Time
	for {
		select {
		case f := <-done:
			return f.envelope, f.page
		case <-signalled:
			signalled, expired = nil, time.After(timeout)
		case <-expired:
			d.Cancel = engine.BySignal(d.signal)
			short := whole.Trim(quickBudget/4, quickBudget, "the call was cancelled")
			short.Cancel(d.signal, "the command had already ended")
			return d.Delivery.Seal(short, save)
		}
	}
}

func (d *delivery) print(page render.Page) error {
	if d.Supervisor != nil {
		err := d.Supervisor.Print(page, d.signalled)
		if !errors.Is(err, supervisor.ErrGone) {
			return err
		}
	}
	if !page.IsText || d.Report.Envelope.Error != nil {
		d.Console.Hurry(time.Now()) // This call may be at its limit.
	}
	return d.Console.Print(d.Delivery, page, d.signalled)
}

// finishPruning holds the call up where pruning, which a supervisor does after it, keeps being cut short.
// It keeps to the call's limit.
func (d *delivery) finishPruning(e envelope.Envelope) {
	timeout := 5 * time.Second
	if limit := time.Duration(e.Meta.TimeoutMS) * time.Millisecond; limit > 0 {
		timeout = min(timeout, time.Until(d.Began.Add(limit)))
	}
	if e.Data == nil || e.Data.ID == "" || e.Partial || timeout <= 0 {
		return
	}
	store, err := jobstore.Open()
	if err != nil || !store.Overdue() {
		return
	}
	select {
	case <-store.TidyAside():
	case <-d.signalled:
	case <-time.After(timeout):
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
