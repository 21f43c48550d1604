package stack

import (
	"cmp"
	"slices"
)

// Role is the part that a thread plays in its program. A lower one more likely explains a hang.
type Role uint8

// The roles.
const (
	RunsTest Role = iota
	RunsMain
	InUserCode
	// Joins only waits for other threads, so one of those is the better explanation.
	Joins
	// Background looks like a ticker or a server.
	Background
	InLibrary
	// RunsRunner is a test runner's own thread.
	RunsRunner
)

// Candidate is a thread as its reader describes it to [Rank].
type Candidate struct {
	Thread
	// Own means that it does the user's work. It may be set without an Own frame, if there are no lines to go by.
	Own bool
	// Culprit means that it explains a hang whatever its role: it spins, or the runtime has found it deadlocked.
	Culprit bool
	// These give it the role of the same name, unless another applies first.
	Main, Joins, Background, Runner bool
	// WaitRank orders the threads of one role, the lowest first.
	WaitRank int
	// StartedBy is the test that started it. That gives it the test's name, but not the role RunsTest.
	StartedBy string
	// Awaits, if set, reports whether it may be waiting for the candidate with the given index.
	Awaits func(index int) bool
}

func (c *Candidate) role() Role {
	switch {
	case c.Runner:
		return RunsRunner
	case !c.Own && c.Test == "":
		return InLibrary
	case c.Joins:
		return Joins
	case c.Test != "":
		return RunsTest
	case c.Main:
		return RunsMain
	case c.Background:
		return Background
	}
	return InUserCode
}

// Rank returns all the threads with their roles, the likeliest to explain a hang first: culprits, then
// by role, by WaitRank and by the order given, which should be oldest first. If the first thread is
// known to wait for another in the user's code, that one goes before it and takes its test's name.
func Rank(candidates []Candidate) []Thread {
	var culprits, others []int
	for i := range candidates {
		if candidates[i].Culprit {
			culprits = append(culprits, i)
		} else {
			others = append(others, i)
		}
	}
	likelier := func(i, j int) int {
		a, b := &candidates[i], &candidates[j]
		return cmp.Or(cmp.Compare(a.role(), b.role()), cmp.Compare(a.WaitRank, b.WaitRank), cmp.Compare(i, j))
	}
	slices.SortFunc(culprits, likelier)
	slices.SortFunc(others, likelier)
	order := append(culprits, others...)
	awaited := promoteAwaited(candidates, order)

	var threads []Thread
	for _, i := range order {
		thread := candidates[i].Thread
		thread.RunsTest = thread.Test != ""
		thread.Role, thread.Test = candidates[i].role(), cmp.Or(thread.Test, candidates[i].StartedBy)
		threads = append(threads, thread)
	}
	for i := range awaited {
		threads[i].Test = threads[awaited].Test
	}
	return threads
}

// promoteAwaited moves the thread that the first one waits for to the front, again and again. It returns how often.
func promoteAwaited(candidates []Candidate, order []int) (moved int) {
	const maxChain = 15
	for ; moved < min(maxChain, len(order)) && candidates[order[0]].Awaits != nil; moved++ {
		awaits, rest := candidates[order[0]].Awaits, order[moved+1:]
		at := slices.IndexFunc(rest, func(i int) bool { return candidates[i].Own && awaits(i) })
		if at < 0 {
			break
		}
		next := rest[at]
		copy(order[1:], order[:moved+1+at])
		order[0] = next
	}
	return moved
}

// NameSoleTest gives the first thread the name of the test, if only one is under way. It is for runtimes that
// do not show who started a thread: one that outranks the only test is what holds that test up.
func NameSoleTest(threads []Thread) {
	var tests []string
	for _, t := range threads {
		if t.Test != "" {
			tests = append(tests, t.Test)
		}
	}
	if len(tests) == 1 {
		threads[0].Test = tests[0]
	}
}
