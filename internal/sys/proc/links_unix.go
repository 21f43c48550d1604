//go:build unix

package proc

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// lineage is what a tree that does not adopt has proved to be its own. It is remembered, so that a
// process stays a member after its parent is gone.
type lineage struct {
	members []inspect.Process
	// groups are the command's and those that a member has led, if they still had one.
	groups []int
	// young are the members, living or not, whose pids were too fresh to have been handed out again.
	young []inspect.Process
}

// membersByLinks follows parents, groups and, for a dead supervisor, its session.
func (t *Tree) membersByLinks() ([]inspect.Process, error) {
	if t.tracer != nil {
		t.listing.Lock()
		defer t.listing.Unlock()
	}
	t.mu.Lock()
	earlier := t.known
	t.mu.Unlock()
	all, err := t.candidates(earlier)
	if err != nil {
		return nil, err
	}
	isOurs := t.proof(earlier, all)
	// Group 0 or 1 is that of pid 1, below which hangs every process there is.
	members := inspect.WithGroups(all, func(p *inspect.Process) bool {
		return isOurs(p) || t.root > 1 && p.Group == t.root
	})
	// No tree of ours has us in it, so such a root is someone else's.
	if slices.ContainsFunc(members, func(p inspect.Process) bool { return p.PID == os.Getpid() }) {
		return nil, nil
	}
	now := lineage{members: inspect.WithGroups(all, isOurs)}
	wasYoung, wasMember, isMember := startsOf(earlier.young), startsOf(earlier.members), startsOf(now.members)
	now.young = slices.DeleteFunc(slices.Clone(earlier.young), func(p inspect.Process) bool {
		return !inspect.HasFreshPID(p)
	})
	for _, p := range now.members {
		_, ledEarlier := wasMember[p.Group]
		_, ledNow := isMember[p.Group]
		if (p.Group == t.root || ledEarlier || ledNow || slices.Contains(earlier.groups, p.Group)) &&
			!slices.Contains(now.groups, p.Group) {
			now.groups = append(now.groups, p.Group)
		}
		if wasYoung[p.PID] != p.Start && inspect.HasFreshPID(p) {
			now.young = append(now.young, p)
		}
	}
	for i := range members {
		_, proved := isMember[members[i].PID]
		members[i].Unproved = !proved
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.known = now
	return members, nil
}

func (t *Tree) candidates(earlier lineage) ([]inspect.Process, error) {
	if t.leader != nil {
		return inspect.All() // No system lists a session.
	}
	pids := []int{t.root}
	for _, p := range earlier.members {
		pids = append(pids, p.PID)
	}
	return inspect.Kin(append([]int{t.root}, earlier.groups...), pids, !t.tracer.awaitsFork())
}

// proof returns a test for the processes of a fresh list that are the tree's whoever their parent is.
func (t *Tree) proof(earlier lineage, all []inspect.Process) func(*inspect.Process) bool {
	// These are asked after the listing, so they held throughout it.
	holdsRoot, holdsSession := t.command.holdsNumber(), t.leader.holdsNumber()

	starts := startsOf(earlier.members)
	isKnown := func(p *inspect.Process) bool {
		start, seen := starts[p.PID]
		return seen && start == p.Start
	}
	ours := map[int]bool{t.root: holdsRoot}
	for _, p := range earlier.young {
		ours[p.PID] = ours[p.PID] || inspect.HasFreshPID(p)
	}
	for i := range all {
		p := &all[i]
		// A group's number is not reused while it has a member, so a known one vouches for the rest.
		if isKnown(p) && (p.Group == t.root || slices.Contains(earlier.groups, p.Group)) {
			ours[p.Group] = true
		}
	}
	return func(p *inspect.Process) bool {
		return isKnown(p) || p.Group > 1 && ours[p.Group] || holdsRoot && p.PID == t.root ||
			holdsSession && sessionOf(p.PID) == t.leader.pid
	}
}

func startsOf(processes []inspect.Process) map[int]uint64 {
	starts := make(map[int]uint64, len(processes))
	for _, p := range processes {
		starts[p.PID] = p.Start
	}
	return starts
}

func sessionOf(pid int) int {
	session, _ := unix.Getsid(pid)
	return session
}
