package stack

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/sys/inspect"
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
	// Idle means that it waits for work on a queue, and Sleeps that it waits only for time to pass, as a ticker does.
	Idle, Sleeps bool
	// WaitRank orders the threads of one role, the lowest first.
	WaitRank int
	// StartedBy is the test that started it. That gives it the test's name, but not the role RunsTest.
	StartedBy string
	// Awaits, if set, reports whether it may be waiting for the candidate with the given index.
	Awaits func(index int) bool
}

// OnlySleeps reports whether a thread's system call waits for nothing but time to pass.
func OnlySleeps(t *inspect.Thread) bool {
	return t.Call == inspect.CallSleep || t.Call == inspect.CallPoll && t.Timed && len(t.Waits) == 0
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
// known to wait for another in the user's code, that one goes before it and takes its test's name, unless it
// sleeps. A thread that waits only for sleepers counts as Timed itself, since they may just be slow.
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
		threads[i].Test = cmp.Or(threads[awaited].Test, threads[i].Test)
	}
	if len(order) > 0 {
		others := awaitedAmong(candidates, order[0], order[awaited+1:])
		if len(others) > 0 && !slices.ContainsFunc(others, func(i int) bool { return !candidates[i].Sleeps }) {
			threads[0].Wait = Timed
		}
	}
	return threads
}

// promoteAwaited moves the thread that the first one waits for to the front, again and again. It returns how often.
func promoteAwaited(candidates []Candidate, order []int) (moved int) {
	const maxChain = 15
	for ; moved < min(maxChain, len(order)); moved++ {
		rest := order[moved+1:]
		next, found := holdsUp(candidates, awaitedAmong(candidates, order[0], rest))
		if !found {
			break
		}
		at := slices.Index(rest, next)
		copy(order[1:], order[:moved+1+at])
		order[0] = next
	}
	return moved
}

// awaitedAmong returns those of the others that a waiter may be waiting for.
func awaitedAmong(candidates []Candidate, waiter int, others []int) []int {
	awaits := candidates[waiter].Awaits
	if awaits == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(others), func(i int) bool { return !awaits(i) })
}

// holdsUp picks the awaited thread in which the work is stuck. An idle one counts only if there is no other, not
// even a sleeper that may yet give it work.
func holdsUp(candidates []Candidate, awaited []int) (index int, found bool) {
	awaited = slices.DeleteFunc(awaited, func(i int) bool { return !candidates[i].Own })
	allIdle := !slices.ContainsFunc(awaited, func(i int) bool { return !candidates[i].Idle })
	for _, i := range awaited {
		if c := &candidates[i]; !c.Sleeps && (allIdle || !c.Idle) {
			return i, true
		}
	}
	return 0, false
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
