package engine

import (
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/pipeline"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Run is a command under supervision. Its exported methods may be called from any goroutine.
type Run struct {
	spec     Spec
	host     Host
	started  time.Time
	tree     tree
	terminal *proc.Terminal
	// pipeline is nil unless the command is shell text that ends with one.
	pipeline      *pipeline.Check
	output        *output
	pumps         []*pump
	watcher       *watcher
	stacks        *stackReader
	awaitingReady atomic.Bool
	connections   connections
	// memoryDoubt says why the memory limit may have missed an excess.
	memoryDoubt atomic.Pointer[string]
	requests    chan func()
	done        chan struct{}
	result      Result

	// The rest belongs to the loop, which never writes to anything and so cannot be held up.
	state state
	// wake is the end of the present state's wait, except while running. It is zero if there is none.
	wake time.Time
	cause
	grace
	aftermath
	// heldStdin is the other end of an input that does not end, or ipc.NoFile.
	heldStdin ipc.File
}

// cause is what is learnt of why a run ends, up to its first signal.
type cause struct {
	fired       *limit
	cancel      Cancel
	interrupted time.Time
	// endedAlone means that the command ended before any signal was sent.
	endedAlone bool
	// heldUp means that output was waiting for the host's reader when the limit fired.
	heldUp bool
	// hog is the largest process once the memory limit has fired.
	hog diagnose.Hog
	// finding has no kind unless the tree was seen before its end was forced.
	finding   diagnose.Finding
	stackRead stackRead
}

// grace is the state of a run from its first signal until KILL.
type grace struct {
	// sent is the first signal, killAt the end of its grace, and due when the caller must have its answer.
	sent        sys.Signal
	killAt, due time.Time
	// termAt is when those that have had another signal first get TERM. It is zero unless they are acting on that.
	termAt time.Time
	// mayKill is false while the caller's wish for no KILL stands.
	mayKill bool
	// readersSpared means that a program which held the output back, such as tail, was left to print it.
	readersSpared bool
	// inquiry is nil unless a runtime is to print its stacks.
	inquiry *inquiry
}

// aftermath is what is gathered once the command has ended.
type aftermath struct {
	// flushBy is how long a leftover that holds the output is waited for, or zero once none does.
	flushBy time.Time
	remains *remains
	// collected delivers the last of the output. escapees and failedStage may be read after that.
	collected   chan collected
	escapees    *remains
	failedStage string
}

// Cancel is a request from outside to end a run. The zero value is none.
type Cancel struct {
	Reason Reason
	// Signal gives the call its exit code.
	Signal sys.Signal
}

// Reason is why a run is cancelled.
type Reason uint8

// The reasons.
const (
	// Signalled means that the caller got a signal, which is passed on to the tree.
	Signalled Reason = iota + 1
	// CallerDied gives the tree the usual first signal.
	CallerDied
	// StopRequested is for a job. It ends even one that asked never to get KILL.
	StopRequested
	// ByTerminal means that Ctrl-C or Ctrl-\ reached the command alone, while it held the terminal.
	ByTerminal
)

// BySignal returns the Cancel for a caller that got sig.
func BySignal(sig sys.Signal) Cancel { return Cancel{Signalled, sig} }

// ByCallersDeath returns the Cancel for a caller that is gone, which only KILL does unannounced.
func ByCallersDeath() Cancel { return Cancel{CallerDied, sys.Kill} }

// ByStop returns the Cancel for a job that is asked to stop: with its first signal and [StopGrace], or by force.
func ByStop(force bool) Cancel {
	if force {
		return Cancel{StopRequested, sys.Kill}
	}
	return Cancel{StopRequested, sys.Terminate}
}

// Result is how a run ended.
type Result struct {
	Report report.Report
	Cancel Cancel
	// HoldsOutput means that processes which live on hold the output open; see [Run.OutputClosed].
	HoldsOutput bool
	// Leftovers means that some processes live on; see [Run.AwaitLeftovers].
	Leftovers bool
	// Escapees means that some live on out of the tree's reach.
	Escapees bool
	// WasConnecting means that a limit fell in the connect phase, and Connected that a connection was or
	// may have been made all the same. One before the limit counts only under Spec.WatchConnections.
	WasConnecting, Connected bool
	// StillDying means that there was no time to see the end of the tree; see [Run.FinishKilling].
	StillDying bool
}

// PID is the command's pid.
func (r *Run) PID() int { return r.tree.PID() }

// Done is closed when the result is there.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result.
func (r *Run) Wait() Result {
	<-r.done
	return r.result
}

// request runs action on the loop and waits for it, unless the run is over.
func (r *Run) request(action func()) {
	over := make(chan struct{})
	select {
	case r.requests <- func() { action(); close(over) }:
		<-over
	case <-r.done:
	}
}

// Cancel ends the run.
func (r *Run) Cancel(c Cancel) { r.request(func() { r.cancelled(c) }) }

// Suspend stops the command because its caller is being stopped. The clock runs on.
func (r *Run) Suspend() {
	r.request(func() {
		if r.state == running {
			r.terminal.Suspend()
		}
	})
}

// Resume undoes Suspend.
func (r *Run) Resume() { r.request(r.terminal.Resume) }

// Ready switches the ready limit off. It reports false if the run is already ending.
func (r *Run) Ready() (inTime bool) {
	r.request(func() {
		inTime = r.state == running
		r.awaitingReady.Store(false)
	})
	return inTime
}

// limit is a limit with the moment at which it falls.
type limit struct {
	code   envelope.Code
	length time.Duration
	at     time.Time
}

// nextLimit returns the earliest of the limits that the clock keeps. The watcher calls it too.
func (r *Run) nextLimit() (earliest limit, ok bool) {
	consider := func(code envelope.Code, length time.Duration, from time.Time) {
		at := from.Add(length)
		if length > 0 && (!ok || at.Before(earliest.at)) {
			earliest, ok = limit{code, length, at}, true
		}
	}
	consider(envelope.Timeout, r.spec.Timeout, r.host.Began)
	consider(envelope.Timeout, r.spec.AttemptTimeout, r.started)
	consider(envelope.IdleTimeout, r.spec.IdleTimeout, r.output.silentSince())
	if r.awaitingReady.Load() {
		consider(envelope.NotReady, r.spec.ReadyTimeout, r.host.Began)
	}
	return earliest, ok
}
