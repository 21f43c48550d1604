package engine

import (
	"slices"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/diagnose"
)

func (r *Run) loop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var terminalPoll <-chan time.Time
	if r.terminal != nil {
		terminalPoll = time.After(pollTime)
	}
	for r.state != done {
		if at, ok := r.nextWake(); ok {
			timer.Reset(time.Until(at))
		} else {
			timer.Stop()
		}
		select {
		case <-r.tree.Changed():
			r.childChanged()
		case <-timer.C:
			r.timeElapsed()
		case fired := <-r.watcher.fired:
			r.limitFired(fired)
		case request := <-r.requests:
			request()
		case <-terminalPoll:
			terminalPoll = r.pollTerminal()
		case <-r.drained:
			r.state = done
		}
	}
	r.result = r.conclude()
	r.terminal.Close()
	close(r.done)
}

func (r *Run) nextWake() (time.Time, bool) {
	if r.state == running {
		due, ok := r.nextLimit()
		return due.at, ok
	}
	return r.wake, !r.wake.IsZero()
}

// pollTerminal returns when to poll again, which is later for a tree that is costly to list.
func (r *Run) pollTerminal() <-chan time.Time {
	if r.state != running {
		return nil
	}
	began := time.Now()
	if due, ok := r.nextLimit(); !ok || time.Until(due.at) > 100*time.Millisecond {
		r.terminal.Poll(r.tree)
	}
	return time.After(min(max(200*time.Millisecond, 200*time.Since(began)), 2*time.Second))
}

func (r *Run) childChanged() {
	_, stop := r.tree.Reap()
	status, ended := r.tree.Status()
	switch {
	case r.state == running && ended:
		r.commandEnded(status)
	case r.state == running && stop != 0:
		r.terminal.CommandStopped(r.tree, stop)
	case (r.state == settling || r.state == terminating) && r.tree.Empty():
		r.drain()
	}
}

func (r *Run) commandEnded(status syscall.WaitStatus) {
	close(r.watcher.stop)
	r.state, r.endedAlone = settling, true
	if sig := status.Signal(); r.terminal.HeldByCommand() && (sig == syscall.SIGINT || sig == syscall.SIGQUIT) {
		// The rest of its group has had that signal from the terminal.
		r.cancel = &cancel{signal: sig, byTerminal: true}
	}
	if r.wake = time.Now().Add(settleTime); r.tree.Empty() {
		r.drain()
	}
}

func (r *Run) timeElapsed() {
	switch r.state {
	case running:
		if due, ok := r.nextLimit(); ok && time.Until(due.at) <= 0 {
			r.limitFired(due)
		}
	case settling:
		r.settled()
	case terminating:
		r.graceTicked()
	case draining:
		r.wake = time.Time{}
		for _, p := range r.pumps {
			if !isClosed(p.abandon) {
				close(p.abandon)
			}
		}
	}
}

func (r *Run) limitFired(fired limit) {
	if r.state != running {
		return
	}
	r.finding = diagnose.Unknown("looking at the processes took too long")
	if seen := r.watcher.look(40*time.Millisecond, 25*time.Millisecond); seen != nil {
		r.finding = seen.finding
	}
	// A command that has ended by now was in time.
	if r.childChanged(); r.state == running {
		r.fired, r.heldUp = &fired, r.output.holdUps.Load() > 0
		r.terminate(r.spec.firstSignal(), r.spec.grace(fired.length))
	}
}

func (r *Run) settled() {
	if r.tree.Reap(); r.tree.Empty() {
		r.drain()
		return
	}
	if r.cancel != nil || r.spec.KillLeftovers {
		r.terminate(r.spec.firstSignal(), r.spec.grace(0))
		return
	}
	r.leftovers, r.treeRemains = r.livingMembers()
	r.drain()
}

func (r *Run) signalled(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGTSTP && r.state == running && r.spec.NonInteractive:
		r.terminal.Suspend(r.tree, syscall.SIGSTOP) // In a session of its own it would ignore TSTP.
	case sig == syscall.SIGTSTP && r.state == running:
		r.terminal.Suspend(r.tree, sig)
	case sig == syscall.SIGTSTP:
	case sig == syscall.SIGCONT:
		r.terminal.Resume(r.tree)
	default:
		r.cancelled(sig)
	}
}

func (r *Run) cancelled(sig syscall.Signal) {
	first, grace := sig, r.spec.grace(0)
	if sig == syscall.SIGKILL {
		first = r.spec.firstSignal()
	}
	if sig == syscall.SIGINT && r.interrupted.IsZero() {
		r.interrupted = time.Now()
	} else if sig == syscall.SIGINT && time.Since(r.interrupted) >= secondInterrupt {
		r.spec.KillAfter, grace = 0, 0
	}
	// The envelope's exit code must be the one that the caller sees, and nothing outranks KILL.
	if r.cancel == nil || sig == syscall.SIGKILL {
		r.cancel = &cancel{signal: sig}
	}
	if r.state == draining {
		r.wake = time.Now()
		return
	}
	r.terminate(first, grace)
}

// terminate sends the first signal, unless that has been done. Then it can only shorten the grace.
func (r *Run) terminate(sig syscall.Signal, grace time.Duration) {
	if r.state == running {
		close(r.watcher.stop)
	}
	if sig == syscall.SIGKILL {
		grace = 0
	}
	if killAt := time.Now().Add(grace); r.state == terminating {
		r.killAt = earlier(r.killAt, killAt)
	} else if r.state, r.sent, r.killAt = terminating, sig, killAt; sig != syscall.SIGKILL {
		r.announce(sig)
		r.tree.Signal(sig)
	}
	r.wake = earlier(r.killAt, time.Now().Add(r.pollTime()))
}

// pollTime is short where no signal tells us that the last descendant has gone.
func (r *Run) pollTime() time.Duration {
	if r.tree.Adopts() {
		return pollTime
	}
	return pollTime / 4
}

func earlier(a, b time.Time) time.Time {
	return slices.MinFunc([]time.Time{a, b}, time.Time.Compare)
}

func (r *Run) announce(sig syscall.Signal) {
	if r.host.OnSignal != nil {
		r.host.OnSignal(sig, r.PID(), r.killAt)
	}
}

func (r *Run) graceTicked() {
	r.tree.Reap()
	_, ended := r.tree.Status()
	over, mayKill := time.Until(r.killAt) <= 0, r.spec.KillAfter != Never || r.sent == syscall.SIGKILL
	switch {
	case r.tree.Empty():
	case over && mayKill:
		if r.announce(syscall.SIGKILL); !r.tree.Kill() {
			r.survivors, r.treeRemains = r.livingMembers()
		}
	case over && ended:
		r.survivors, r.treeRemains = r.livingMembers()
	default:
		r.tree.SignalStragglers(r.sent)
		if r.wake = time.Now().Add(r.pollTime()); !over {
			r.wake = earlier(r.wake, r.killAt)
		}
		return
	}
	r.drain()
}

// drain collects the last output. After a kill the host's readers get only a little more time.
func (r *Run) drain() {
	status, _ := r.tree.Status()
	forced := r.fired != nil || r.cancel != nil
	r.terminal.Release(forced || status.Signaled())
	r.state, r.wake = draining, time.Time{}
	if forced {
		// Half of what is left of the grace is for the envelope, which may have the same slow reader.
		const leastTime, mostTime = 80 * time.Millisecond, time.Second
		r.wake = time.Now().Add(leastTime + min(max(0, time.Until(r.killAt)/2), mostTime))
	}
	r.drained = make(chan struct{})
	for _, p := range r.pumps {
		p.finish()
	}
	go func() {
		for _, p := range r.pumps {
			<-p.finished
		}
		close(r.drained)
	}()
}
