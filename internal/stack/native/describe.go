package native

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

func (p *program) explain(threads []thread) *stack.Dump {
	hasLines := false
	for _, s := range p.sites {
		hasLines = hasLines || stack.HasOwn(s.frames)
	}
	var all []stack.Candidate
	mainReturned := false
	for _, t := range threads {
		isMain := t.ID == p.target.Process().PID
		if t.ended {
			mainReturned = mainReturned || isMain
			continue
		}
		c := describe(&t, isMain, hasLines)
		mainReturned = mainReturned || isMain && slices.ContainsFunc(c.Frames, isExit)
		all = append(all, c)
	}
	for i := range all {
		all[i].Awaits = awaitedBy(&all[i], all)
	}
	dump := &stack.Dump{Threads: stack.Rank(all), MainReturned: mainReturned && len(all) > 0}
	stack.NameSoleTest(dump.Threads)
	return dump
}

// describe counts all code outside the system's libraries as the user's if hasLines is false, which means
// that no thread has a frame with a source file of the user's.
func describe(t *thread, isMain, hasLines bool) stack.Candidate {
	frames := framesOf(t.calls)
	c := stack.Candidate{Main: isMain, Thread: stack.Thread{ID: t.ID, Frames: frames, Test: testOf(t, isMain, frames)}}
	if runsRustTests(frames) {
		// The main function that rustc writes claims to be at the top of the user's file.
		for i := len(frames) - 1; i >= 0 && !runsRustTests(frames[i:]); i-- {
			frames[i].Own = false
		}
	}
	c.TakesLock = c.CallsFunction("mutex_lock", "rwlock_", "::lock_contended")
	c.InExecutor = c.CallsFunction("tokio::runtime::")
	doing := activityOf(t, frames)
	c.Wait, c.WaitRank, c.Joins = doing.wait(t), int(doing), doing == joining
	c.Sleeps = c.Wait == stack.Timed || doing == unknown && stack.OnlySleeps(t.Thread)
	c.Background = c.Sleeps || c.Wait == stack.ForClient
	c.Own = stack.HasOwn(frames) ||
		!hasLines && slices.ContainsFunc(t.calls, func(c call) bool { return !isSystemObject(c.site.object.path) })
	c.Runner = c.Test == "" && runsRustTests(frames)
	// A running thread that could not be read counts too, so that no other thread's line is given in its place.
	c.Culprit = t.running && (c.Own || t.calls == nil) && !c.Runner
	return c
}

// awaitedBy returns a test for the threads that a waiter may be waiting for, or nil. Futures, latches and groups
// wait on a condition just as idle workers do, so they give way only to a thread that cannot get a lock.
func awaitedBy(waiter *stack.Candidate, all []stack.Candidate) func(int) bool {
	switch {
	case waiter.Joins:
		return func(i int) bool { return !all[i].Main && all[i].Test == "" }
	case waiter.WaitRank == int(awaiting) && waiter.Wait == stack.Blocked:
		return func(i int) bool {
			return all[i].WaitRank == int(locking) && all[i].Wait == stack.Blocked && all[i].Test == ""
		}
	}
	return nil
}

func isExit(frame stack.Frame) bool { return frame.Function == "exit" && !frame.Own }
