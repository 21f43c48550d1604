package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file holds the rules for the event loops of Node, and for scripts that show no stacks.

// idleNodeTest is for a Node runner in which nothing runs, and whose awaits have not been read. It goes
// by the event loop of the worker that has the most to wait for.
func (v *view) idleNodeTest() *Finding {
	worker := v.likeliestNodeWorker()
	if worker == nil || v.watching() != nil || v.showsTest() || len(v.threadsOf(worker)) > 0 {
		return nil
	}
	loop := threadByID(worker, worker.PID)
	hasTimer := loop.Timed
	// A dump leaves out the timers that keep nothing alive, such as every HTTP server has.
	if dump := v.history.stacks.ByPID[worker.PID]; dump.OnlyKeptAlive() {
		hasTimer = dump.HasTimer
	}
	f := found(envelope.KindThreads, worker)
	switch {
	case !hasTimer:
		f.Variant = IdleLoop
	case v.pollsInLoop(worker, loop):
		f.Kind = envelope.KindSleeping
	default:
		f.Kind, f.Reason = envelope.KindUnknown, "a test awaits either a long timer or an event that does not come"
	}
	return f
}

// pollsInLoop tells a test's short timers from a runner's long ones. Where a runner's reporter
// ticks too, the loop must wake clearly more often than that.
func (v *view) pollsInLoop(p *inspect.Process, loop *inspect.Thread) bool {
	const longestPoll, reportersRate = 2 * time.Second, 3.5
	if !node.ReporterTicks(p) {
		return loop.Timeout <= longestPoll
	}
	earlier := v.history.before(900 * time.Millisecond)
	was := threadByID(earlier.process(p), loop.ID)
	return was != nil && float64(loop.Wakeups-was.Wakeups) > reportersRate*(v.At-earlier.At).Seconds()
}

// likeliestNodeWorker is nil unless every process at the bottom of the runner is an idle event loop.
func (v *view) likeliestNodeWorker() *inspect.Process {
	var nodes []*inspect.Process
	controllers := map[int]bool{}
	isNodeRunner := func(p *inspect.Process) bool { return node.IsProgram(p.Name) && survey.IsRunner(p) }
	for _, p := range v.all() {
		if node.StandsBy(p) || !v.inLineage(p, isNodeRunner) {
			continue
		}
		loop := threadByID(p, p.PID)
		if node.IsProgram(p.Name) && loop != nil && loop.Call == inspect.CallPoll {
			nodes = append(nodes, p)
		} else if !controllers[p.PID] {
			return nil
		}
		controllers[p.Parent] = true
	}
	workers := slices.DeleteFunc(nodes, func(p *inspect.Process) bool { return controllers[p.PID] })
	for _, fits := range []func(*inspect.Process) bool{
		listens, func(p *inspect.Process) bool { return threadByID(p, p.PID).Timed },
	} {
		if i := slices.IndexFunc(workers, fits); i >= 0 {
			return workers[i]
		}
	}
	if len(workers) == 0 {
		return nil
	}
	return workers[0]
}

// pollingScript is for a shell that has started a server in the background and waits in steps.
func (v *view) pollingScript() *Finding {
	if len(v.ports) == 0 {
		return nil
	}
	for _, p := range v.leaves {
		if p.Name == "sleep" && v.besideServers(p) {
			return found(envelope.KindSleeping, p)
		}
	}
	// It may be caught between two sleeps, which an earlier sample then shows.
	for _, earlier := range v.history.samples {
		for _, p := range earlier.Processes {
			shell := v.byPID[p.Parent]
			if p.Name == "sleep" && shell != nil && v.At-earlier.At < 600*time.Millisecond &&
				v.byPID[p.PID] == nil && !v.inLineage(shell, listens) && v.outlasts(&earlier) {
				return found(envelope.KindSleeping, shell)
			}
		}
	}
	return nil
}

// outlasts reports whether the tree's servers were up in an earlier sample already.
func (v *view) outlasts(earlier *Sample) bool { return slices.Equal(Ports(earlier.Snapshot), v.ports) }

// testsOver finds a runner that would print its summary if it could exit.
func (v *view) testsOver() *Finding {
	for _, p := range v.all() {
		if dump := v.history.stacks.ByPID[p.PID]; dump != nil && dump.TestsOver && !v.showsTest() && !v.saysWatching() {
			return found(envelope.KindFinished, p)
		}
	}
	return nil
}

// idleHelpers finds a Node program that has printed its results, and left its workers or forked children waiting for
// more work.
func (v *view) idleHelpers() *Finding {
	isIdle := func(p *inspect.Process) bool {
		dump := v.history.stacks.ByPID[p.PID]
		return dump != nil && dump.OnlyHelpers
	}
	if v.Bytes == 0 || v.showsTest() {
		return nil
	}
	for _, p := range v.all() {
		isOccupied := func(below *inspect.Process) bool {
			return v.within(below, p.PID) && !v.isResidentCompiler(below) && !isIdle(below)
		}
		if isIdle(p) && v.history.stacks.ByPID[p.PID].HasHelper &&
			!survey.IsRunner(p) && !slices.ContainsFunc(v.all(), isOccupied) {
			f := found(envelope.KindFinished, p)
			f.Variant = IdleHelpers
			return f
		}
	}
	return nil
}
