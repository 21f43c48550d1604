package engine

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
)

const (
	// pollTime paces the checks during a grace for what no signal announces.
	pollTime = 40 * time.Millisecond
	// secondInterrupt tells a second Ctrl-C from one signal that arrived by two routes.
	secondInterrupt = 500 * time.Millisecond
	// echoTime does the same for any signal while stacks are read, which is over before a second Ctrl-C would count.
	echoTime = 80 * time.Millisecond
	// A sample of the tree that is older than maxSampleAge is taken again.
	maxSampleAge = 40 * time.Millisecond
	// The new one is waited for only briefly at a limit on time, which has earlier samples to fall back on.
	plannedWait, unplannedWait = 25 * time.Millisecond, 110 * time.Millisecond
)

func (r *Run) commandEnded(exit sys.Exit) {
	r.transition(settling)
	r.endedAlone = true
	r.beginSettling()
	if r.terminal.HeldByCommand() && (exit.Signal == sys.Interrupt || exit.Signal == sys.Quit) {
		r.cancel = Cancel{ByTerminal, exit.Signal} // The rest of its group has had that signal too.
	}
	if !r.endsLeftovers() {
		r.tree.Leave()
	}
	if r.tree.Empty() {
		r.drain()
	}
}

// mayHaveLaunched reports whether the run goes on for as long as anything that the command has left.
func (r *Run) mayHaveLaunched(exit sys.Exit) bool {
	return r.spec.MayLaunch && exit == sys.Exit{} && !r.spec.KillLeftovers && r.tree.TellsWhenEmpty()
}

func (r *Run) endsLeftovers() bool {
	exit, _ := r.tree.Exit()
	return r.cancel.Reason != 0 || r.spec.KillLeftovers || r.host.WillRetry != nil && r.host.WillRetry(exit)
}

// graceFor returns the grace after a limit of that length, or 0. It ends when that of the overall limit would.
func (r *Run) graceFor(length time.Duration) time.Duration {
	grace := r.spec.Grace(length)
	if r.spec.Timeout == 0 {
		return grace
	}
	return min(grace, max(time.Until(r.host.Began.Add(r.spec.Timeout)), 0)+r.spec.Grace(r.spec.Timeout))
}

func (r *Run) limitFired(fired limit) {
	if r.state != running {
		return
	}
	var seen *observation
	if fired.code == envelope.MemoryLimit {
		seen = r.watcher.observe(maxSampleAge, unplannedWait).blaming(r.hog)
	} else {
		seen = r.watcher.observe(maxSampleAge, plannedWait)
	}
	// A command that has ended by now was in time.
	r.treeChanged()
	if r.state == running {
		r.fired, r.heldUp = &fired, r.output.holdUps.Load() > 0
		r.finding = diagnose.Unknown("looking at the processes took too long")
		if seen != nil && seen.finding.InConnectPhase() {
			go r.watchHandshakes(seen.history.Latest(), seen.finding.Address)
		}
		r.readStacksThenEnd(seen, ending{r.spec.firstSignal(), r.graceFor(fired.length), fired.at})
	}
}

func (r *Run) cancelled(c Cancel) {
	first, grace, since := c.Signal, r.spec.Grace(0), time.Now()
	switch {
	case r.state == readingStacks && c == r.cancel && since.Sub(r.stackRead.then.since) < echoTime:
		return
	case c.Reason == StopRequested && r.state == draining:
		return // The job is over, and its result stands.
	case c.Reason == StopRequested:
		grace, r.mayKill = StopGrace(r.spec.KillAfter), true
		if first != sys.Kill {
			first = r.spec.firstSignal()
		}
	case c.Reason == CallerDied:
		first = r.spec.firstSignal()
	case c.Signal == sys.Interrupt && r.interrupted.IsZero():
		r.interrupted = time.Now()
	case c.Signal == sys.Interrupt && time.Since(r.interrupted) >= secondInterrupt:
		grace, r.mayKill = 0, true
	}
	// The envelope's exit code must be the one that the caller sees. A signal changes nothing there
	// once another has come.
	if r.cancel.Reason == 0 || c.Reason != Signalled {
		r.cancel = c
	}
	switch {
	case r.state == draining:
		r.wake, r.due = time.Now(), time.Now().Add(Margin)
	case r.state == running && r.diagnoses(c):
		r.readStacksThenEnd(r.watcher.observe(maxSampleAge, unplannedWait), ending{first, grace, since})
	default:
		r.endStackRead()
		r.terminate(ending{first, grace, since})
	}
}

// diagnoses is false for a stop, which says nothing of a hang, and for a caller that has no time.
func (r *Run) diagnoses(c Cancel) bool {
	return !r.spec.StatusOnly && (c.Reason == CallerDied || c.Reason == Signalled && c.Signal != sys.Kill)
}

// ending is a way to end the tree. The caller's time counts from since, and the grace from the signal.
type ending struct {
	signal sys.Signal
	grace  time.Duration
	since  time.Time
}

// terminate sends the first signal, unless that has been done. Then it can only shorten the grace.
func (r *Run) terminate(e ending) {
	if e.signal == sys.Kill {
		e.grace, r.mayKill = 0, true
	}
	killAt, due := time.Now().Add(e.grace), e.since.Add(e.grace+Margin)
	announced := r.state == readingStacks
	first := r.transition(terminating)
	if first {
		r.sent, r.killAt, r.due = e.signal, killAt, due
	}
	r.killAt, r.due = earlier(r.killAt, killAt), earlier(r.due, due)
	if first && !announced {
		r.announceEnd(r.killAt)
	}
	lastQuarter := r.killAt.Add(-time.Until(r.killAt) / 4)
	if first && e.signal != sys.Kill && r.sendFirstSignal() || r.termAt.After(r.killAt) {
		r.termAt = lastQuarter
	}
	r.planTick()
}

// sendFirstSignal reports whether some processes got another in its place.
func (r *Run) sendFirstSignal() (interrupted bool) {
	r.connections.signalledAt.Store(new(time.Now()))
	var tools []inspect.Process
	instead := sys.Interrupt
	if r.inquire() {
		tools, instead = r.inquiry.Asked, r.inquiry.Signal
	} else if (r.sent == sys.Terminate || r.sent == sys.Hangup) && r.spec.Signal == 0 {
		tools = r.tree.Interrupt(r.sent)
		r.readersSpared = len(tools) > 0
	}
	r.announceToEach(instead, tools)
	if !slices.ContainsFunc(tools, func(p inspect.Process) bool { return p.PID == r.PID() }) {
		r.announceToCommand(r.sent)
	}
	if len(tools) == 0 {
		r.tree.Signal(r.sent)
	}
	return len(tools) > 0
}

// planTick sets the next look at a tree in its grace.
func (r *Run) planTick() {
	r.wake = time.Now().Add(r.pollTime())
	if r.mayKill || time.Now().Before(r.killAt) {
		r.wake = earlier(r.wake, r.killAt)
	}
	if !r.termAt.IsZero() {
		r.wake = earlier(r.wake, r.termAt)
	}
}

// pollTime is short where no signal tells us that the last descendant has gone, or that an answer has come.
func (r *Run) pollTime() time.Duration {
	if r.tree.TellsWhenEmpty() && !r.awaitsAnswer() {
		return pollTime
	}
	return pollTime / 4
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r *Run) announceEnd(killAt time.Time) {
	if r.host.OnEnding != nil {
		r.host.OnEnding(killAt)
	}
}

func (r *Run) announceToCommand(sig sys.Signal) {
	r.announceToEach(sig, []inspect.Process{{Name: filepath.Base(r.spec.Command[0]), PID: r.PID()}})
}

func (r *Run) announceToEach(sig sys.Signal, targets []inspect.Process) {
	for _, p := range targets {
		if r.host.OnSignal != nil {
			r.host.OnSignal(sig, p.Name, p.PID)
		}
	}
}

func (r *Run) graceTicked() {
	if !r.termAt.IsZero() && time.Until(r.termAt) <= 0 || r.awaitsAnswer() && r.inquiryIsOver() {
		r.termAt = time.Time{}
		r.announceToEach(r.sent, r.tree.EndCleanUp())
	}
	_, ended := r.tree.Exit()
	over := time.Until(r.killAt) <= 0
	switch {
	case r.tree.Empty():
	case over && r.mayKill:
		r.kill()
	case over && ended:
		r.remains = r.listRemains(spared)
		r.tree.Leave()
	default:
		r.tree.SignalStragglers(r.sent)
		r.planTick()
		return
	}
	r.drain()
}

func (r *Run) kill() {
	// The reserve is for the envelope. A loop that is late anyway still gives KILL a fair chance.
	const reserve, minTime = 70 * time.Millisecond, 120 * time.Millisecond
	r.announceEnd(r.killAt)
	r.announceToCommand(sys.Kill)
	r.connections.killed.Store(true)
	err := r.tree.Kill(later(r.due.Add(-reserve), time.Now().Add(minTime)))
	if errors.Is(err, proc.ErrOutOfTime) {
		r.remains = r.listRemains(dying)
	} else if err != nil {
		r.remains = r.listRemains(unkillable)
	}
}

// forced reports whether the run was ended from outside.
func (r *Run) forced() bool { return r.fired != nil || r.cancel.Reason != 0 }
