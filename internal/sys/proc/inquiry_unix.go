//go:build unix

package proc

import (
	"slices"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// inquiry is the part of a grace in which processes print their stacks.
type inquiry struct {
	Inquiry
	// below are the descendants of those asked, until they have had TERM.
	below []inspect.Process
}

// Inquire takes the place of Signal(sys.Terminate), until [Tree.EndCleanUp].
//
// The callers of those asked are stopped, so that none starts its next step. Relays run on, but their other children
// are stopped too, since a relay that saw one end would start another. The rest get TERM: at once, or with the next
// [Tree.SignalStragglers] if one of those asked may be waiting for them, and would move on before it has printed.
func (t *Tree) Inquire(q Inquiry) {
	members, _ := t.recentMembers()
	members = withoutNestedTrees(members, sys.Terminate)
	t.inquiry, t.signalled = &inquiry{Inquiry: q}, make(map[int]bool, len(members))
	held := slices.DeleteFunc(callersOf(q.Asked, members), q.runsOn)
	held = append(held, q.besideAsked(members)...)
	t.stop(held)
	for _, p := range q.Asked {
		_ = t.Handle(p).Ask(q.Signal)
	}
	below := inspect.Below(members, func(p *inspect.Process) bool { return includes(q.Asked, p.Parent) })
	for _, p := range members {
		switch {
		case q.runsOn(p) || includes(held, p.PID):
		case includes(below, p.PID):
			t.inquiry.below = append(t.inquiry.below, p)
		default:
			t.terminate(p, sys.Terminate)
		}
	}
}

func (q Inquiry) runsOn(p inspect.Process) bool {
	return includes(q.Asked, p.PID) || includes(q.Relays, p.PID)
}

// besideAsked returns the other children of the relays.
func (q Inquiry) besideAsked(members []inspect.Process) []inspect.Process {
	return slices.DeleteFunc(slices.Clone(members), func(p inspect.Process) bool {
		return !includes(q.Relays, p.Parent) || q.runsOn(p)
	})
}

func (t *Tree) stop(processes []inspect.Process) {
	for _, p := range processes {
		_ = t.Handle(p).Signal(sys.Stop)
	}
}

// pursueInquiry also stops what a relay has started since.
func (t *Tree) pursueInquiry() {
	q := t.inquiry
	for _, p := range q.below {
		t.terminate(p, sys.Terminate)
	}
	q.below = nil
	if len(q.Relays) > 0 {
		members, _ := t.Members()
		t.stop(q.besideAsked(members))
	}
}

// endInquiry sends TERM to all that have not had it, and returns those asked among them. The relays are stopped first,
// so that the list misses no child. Children go before parents, since the stopped members of a group get HUP once that
// is orphaned. So the parents are stopped too, or one could see its child end and take its next step.
func (t *Tree) endInquiry() (asked []inspect.Process) {
	q := t.inquiry
	t.inquiry = nil
	t.stop(q.Relays)
	members, err := t.Members()
	if err != nil {
		t.Signal(sys.Terminate)
		return nil
	}
	members = withoutNestedTrees(members, sys.Terminate)
	t.stop(slices.DeleteFunc(slices.Clone(members), func(p inspect.Process) bool { return t.signalled[p.PID] }))
	for _, p := range slices.Backward(members) {
		if !t.signalled[p.PID] {
			t.terminate(p, sys.Terminate)
		}
		if includes(q.Asked, p.PID) {
			asked = append(asked, p)
		}
	}
	return asked
}
