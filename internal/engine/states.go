package engine

import (
	"slices"
	"time"
)

// state is where a run stands.
type state uint8

const (
	running state = iota
	// settling: the command has exited, and other processes get a moment to follow it.
	settling
	// readingStacks: the outcome is fixed, and the first signal waits while stacks are read.
	readingStacks
	// terminating: the first signal has been sent, and the grace is running.
	terminating
	// draining: the tree is gone or left alone, and the last output is being collected.
	draining
	done
)

// next lists the states that may follow s.
func (s state) next() []state {
	switch s {
	case running:
		return []state{settling, readingStacks, terminating}
	case readingStacks:
		return []state{terminating}
	case settling:
		return []state{terminating, draining}
	case terminating:
		return []state{draining}
	case draining:
		return []state{done}
	}
	return nil
}

// transition is the only place where the state changes. It reports false, and does nothing, for a
// step that is not allowed.
func (r *Run) transition(to state) bool {
	if !slices.Contains(r.state.next(), to) {
		return false
	}
	if r.state == running {
		close(r.watcher.stop)
	}
	r.state, r.wake = to, time.Time{}
	return true
}

func (r *Run) loop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var terminalPoll <-chan time.Time
	if r.terminal != nil {
		terminalPoll = time.After(pollTime)
	}
	for r.state != done {
		r.setTimer(timer)
		select {
		case <-r.tree.Changed():
			r.treeChanged()
		case <-timer.C:
			r.timeElapsed()
		case fired := <-r.watcher.fired:
			r.limitFired(fired)
		case read := <-r.stackRead.found:
			r.finding, r.inquiry = read.finding, read.inquiry
			r.endStackRead()
		case request := <-r.requests:
			request()
		case <-terminalPoll:
			terminalPoll = r.pollTerminal()
		case output := <-r.collected:
			r.result = r.conclude(output)
			r.transition(done)
		}
	}
	r.setTimer(timer)
	r.terminal.Close()
	r.heldStdin.Close()
	close(r.done)
}

func (r *Run) setTimer(timer *time.Timer) {
	wake := r.wake
	if r.state == running {
		next, _ := r.nextLimit()
		wake = next.at
	}
	if wake.IsZero() {
		timer.Stop()
	} else {
		timer.Reset(time.Until(wake))
	}
	if r.host.OnAlarm != nil {
		r.host.OnAlarm(wake)
	}
}

func (r *Run) treeChanged() {
	exit, ended := r.tree.Exit()
	switch {
	case r.state == running && ended && r.mayHaveLaunched(exit):
		r.tree.ReapCommand()
		if r.tree.Empty() {
			r.commandEnded(exit)
		}
	case r.state == running && ended:
		r.commandEnded(exit)
	case r.state == running:
		r.terminal.CommandChanged()
	case r.state == readingStacks: // That ends soon, and the grace then finds what has changed.
	case r.state != draining && r.tree.Empty():
		r.drain()
	}
}

func (r *Run) timeElapsed() {
	switch r.state {
	case running:
		// Output may have moved the idle limit since the timer was set.
		next, ok := r.nextLimit()
		if ok && time.Until(next.at) <= 0 {
			r.limitFired(next)
		}
	case settling:
		r.settled()
	case readingStacks:
		r.endStackRead()
	case terminating:
		r.graceTicked()
	case draining:
		r.drainTimedOut()
	}
}

// pollTerminal returns when to poll again, which is later for a tree that is costly to list.
func (r *Run) pollTerminal() <-chan time.Time {
	if r.state != running {
		return nil
	}
	began := time.Now()
	next, limited := r.nextLimit()
	if !limited || time.Until(next.at) > 100*time.Millisecond {
		r.terminal.Poll()
	}
	return time.After(min(max(200*time.Millisecond, 200*time.Since(began)), 2*time.Second))
}
