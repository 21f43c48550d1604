package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	// minGrace leaves the callers, which are stopped meanwhile, some time for their own TERM handlers.
	minGrace = 400 * time.Millisecond
	// An asked process gets TERM once it has been idle for idleTimeout, which is to use less than minWork of CPU time.
	idleTimeout, minWork = 100 * time.Millisecond, 10 * time.Millisecond
)

// An inquiry makes a runtime whose memory cannot be read print its stacks. That ends it, so it takes the place of TERM
// in the first part of the grace, and the finding is made anew when the output is in.
type inquiry struct {
	*survey.Inquiry
	tree    survey.Tree
	history *diagnose.History
	stacks  diagnose.Stacks
	ear     ear

	// The rest belongs to the loop. checkAt is zero unless TERM is being held back.
	checkAt            time.Time
	cpu                time.Duration
	answered, repeated bool
}

// mayInquire is false for a caller that has chosen the signal or wants the status that it gives, and where a process
// must not live on for a moment.
func (r *Run) mayInquire(then ending) bool {
	return r.spec.Signal == 0 && then.signal == sys.Terminate && then.grace >= minGrace && !r.spec.PreserveStatus &&
		r.cancel.Reason != CallerDied && (r.fired == nil || r.fired.code != envelope.MemoryLimit)
}

// planInquiry returns nil if there is none to ask. It may be called from any goroutine.
func (r *Run) planInquiry(ctx context.Context, seen *observation, stacks diagnose.Stacks) *inquiry {
	tree := survey.Tree{Processes: seen.history.Latest().Processes, Errors: stacks.Errors}
	for _, p := range r.pumps {
		tree.Outputs = append(tree.Outputs, p.file)
	}
	plan := r.stacks.plan(tree, ctx, seen.history.Witnesses(seen.finding.PID))
	if plan == nil {
		return nil
	}
	return &inquiry{Inquiry: plan, tree: tree, history: seen.history, stacks: stacks, ear: ear{listener: plan.Listener}}
}

// inquire listens for the answer, and reports whether it has sent a signal for it.
func (r *Run) inquire() bool {
	q := r.inquiry
	if q == nil {
		return false
	}
	r.pumps[q.Output].ear.Store(&q.ear)
	if q.Signal == 0 {
		return false
	}
	q.checkAt, q.cpu = time.Now().Add(idleTimeout), cpuOf(slices.Concat(q.Asked, q.Relays))
	r.readersSpared = slices.ContainsFunc(q.Relays, func(p inspect.Process) bool { return p.Name == r.finding.Swallower })
	r.tree.Inquire(q.Inquiry.Inquiry)
	return true
}

func (r *Run) awaitsAnswer() bool {
	return r.inquiry != nil && !r.inquiry.checkAt.IsZero() && !r.termAt.IsZero()
}

// inquiryIsOver reports whether TERM need be held back no longer.
//
// A Python that works is left to it, before its answer and after, since INT may have started a finally block or an
// atexit handler that must not stop halfway. One that starts a child may have swallowed INT and gone on to its next
// step, so that ends the wait. An idle one gets INT once more: on its way out, it may wait for the very thread that
// hangs.
func (r *Run) inquiryIsOver() bool {
	q := r.inquiry
	members, _ := r.tree.Members()
	asked, relays := among(members, q.Asked), among(members, q.Relays)
	answered, both := q.ear.answered.Load(), slices.Concat(asked, relays)
	switch {
	case len(asked) == 0 && (answered || len(relays) == 0), q.hasNewChild(members):
		return true
	case answered && !q.answered:
		q.answered = true
	case time.Now().Before(q.checkAt):
		return false
	case cpuOf(both)-q.cpu >= minWork || slices.ContainsFunc(both, isAtWork):
	case q.Signal == sys.Interrupt && !answered && !q.repeated && len(asked) > 0:
		q.repeated = true
		r.announceToEach(q.Signal, asked)
		_ = r.tree.Handle(asked[0]).Signal(q.Signal) // It may have ended by now.
	default:
		return true
	}
	q.checkAt, q.cpu = time.Now().Add(idleTimeout), cpuOf(both)
	return false
}

func (q *inquiry) hasNewChild(members []inspect.Process) bool {
	return slices.ContainsFunc(members, func(p inspect.Process) bool {
		return p.Parent == q.Asked[0].PID && among(q.tree.Processes, []inspect.Process{p}) == nil
	})
}

func isAtWork(p inspect.Process) bool { return p.State == inspect.Running || p.State == inspect.Disk }

// among returns the members that are the same as one of the wanted.
func among(members, wanted []inspect.Process) (found []inspect.Process) {
	for _, p := range members {
		if slices.ContainsFunc(wanted, func(other inspect.Process) bool { return p.Same(&other) }) {
			found = append(found, p)
		}
	}
	return found
}

func cpuOf(processes []inspect.Process) (sum time.Duration) {
	for _, p := range processes {
		sum += p.CPU
	}
	return sum
}

// finding returns nil if there was no inquiry, or once hurry is closed. The pumps must have finished.
func (q *inquiry) finding(hurry <-chan struct{}) *diagnose.Finding {
	if q == nil {
		return nil
	}
	found := make(chan diagnose.Finding, 1)
	go func() {
		maps.Copy(q.stacks.ByPID, q.tree.Answers(q.Inquiry))
		found <- q.history.DiagnoseWith(q.stacks)
	}()
	select {
	case f := <-found:
		return &f
	case <-hurry:
		return nil
	}
}
