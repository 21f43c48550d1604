package engine

import (
	"sync/atomic"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/tree"
)

// state is where a run stands. It only ever moves down this list.
type state uint8

const (
	running state = iota
	// settling: the command has exited, and other processes get a moment to follow it.
	settling
	// terminating: the first signal has been sent, and the grace is running.
	terminating
	// draining: the tree is gone or left alone, and the last output is being collected.
	draining
	done
)

const (
	settleTime = 30 * time.Millisecond
	// pollTime paces the checks during a grace for what no signal announces.
	pollTime = 40 * time.Millisecond
	// secondInterrupt tells a second Ctrl-C from one signal that arrived by two routes.
	secondInterrupt = 500 * time.Millisecond
)

// limit is a limit with the moment at which it falls.
type limit struct {
	code   envelope.Code
	length time.Duration
	at     time.Time
}

// Run is a command under supervision. Its exported methods may be called from any goroutine.
type Run struct {
	spec          Spec
	host          Host
	started       time.Time
	tree          *tree.Tree
	terminal      *tree.Terminal
	output        *output
	pumps         []*pump
	watcher       *watcher
	awaitingReady atomic.Bool
	requests      chan func()
	done          chan struct{}
	result        Result

	// The rest belongs to the loop, which never writes to anything and so cannot be held up.
	state state
	// wake is the end of the present state's wait, except while running.
	wake    time.Time
	killAt  time.Time
	sent    syscall.Signal
	drained chan struct{}
	fired   *limit
	finding diagnose.Finding
	// heldUp means that output was waiting for the host's reader when the limit fired.
	heldUp      bool
	cancel      *cancel
	interrupted time.Time
	// endedAlone means that the command ended before any signal was sent.
	endedAlone           bool
	leftovers, survivors []envelope.Process
	treeRemains          bool
}

// cancel is a request from outside to end the run.
type cancel struct {
	signal syscall.Signal
	// byTerminal means that the signal reached the command alone, while it held the terminal.
	byTerminal bool
	// stop means that a job was asked to stop.
	stop bool
}

// Result is how a run ended.
type Result struct {
	Report report.Report
	// Signal is what cancelled the run, or 0.
	Signal syscall.Signal
	// ByTerminal means that Signal has reached only the command, not the caller's process group.
	ByTerminal bool
	// Lingering means that leftover processes hold the output open; see [Run.Linger].
	Lingering bool
	// Leftovers means that some processes live on; see [Run.Guard].
	Leftovers bool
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

// Linger keeps discarding the leftover processes' output, and reaping them, until they close it or stop fires.
func (r *Run) Linger(stop <-chan struct{}) {
	defer r.tree.Close()
	<-r.done
	for _, p := range r.pumps {
		for !isClosed(p.closed) {
			select {
			case <-p.closed:
			case <-r.tree.Changed():
				r.tree.Reap()
			case <-stop:
				return
			}
		}
	}
}

// Guard waits for the leftover processes to end, where it can see that. If end delivers a grace first,
// it ends them.
func (r *Run) Guard(end <-chan time.Duration) {
	<-r.done
	for r.tree.Reap(); r.tree.Adopts() && !r.tree.Empty(); r.tree.Reap() {
		select {
		case <-r.tree.Changed():
		case grace := <-end:
			r.tree.End(grace)
			return
		}
	}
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

// Signal tells the run that its caller got sig. TSTP and CONT suspend and resume the command.
// KILL means that the caller is dead. Any other signal cancels the run and is passed on.
func (r *Run) Signal(sig syscall.Signal) { r.request(func() { r.signalled(sig) }) }

// Stop ends the run on request: TERM and a grace, or with force KILL at once.
func (r *Run) Stop(force bool, grace time.Duration) {
	r.request(func() {
		if r.state >= draining {
			return
		}
		if r.cancel = (&cancel{signal: syscall.SIGTERM, stop: true}); force {
			r.cancel.signal, grace = syscall.SIGKILL, 0
		}
		r.spec.KillAfter = 0 // A stop must work even on a job that asked never to get KILL.
		r.terminate(r.cancel.signal, grace)
	})
}

// Ready switches the ready limit off. It reports false if the run is already ending.
func (r *Run) Ready() (inTime bool) {
	r.request(func() {
		inTime = r.state == running
		r.awaitingReady.Store(false)
	})
	return inTime
}

// nextLimit returns the earliest of the limits that the clock keeps. The watcher calls it too.
func (r *Run) nextLimit() (earliest limit, ok bool) {
	consider := func(code envelope.Code, length time.Duration, from time.Time) {
		if at := from.Add(length); length > 0 && (!ok || at.Before(earliest.at)) {
			earliest, ok = limit{code, length, at}, true
		}
	}
	consider(envelope.Timeout, r.spec.Timeout, r.host.Began)
	consider(envelope.IdleTimeout, r.spec.IdleTimeout, r.output.silentSince())
	if r.awaitingReady.Load() {
		consider(envelope.NotReady, r.spec.ReadyTimeout, r.host.Began)
	}
	return earliest, ok
}
