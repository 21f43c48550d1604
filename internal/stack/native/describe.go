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
	c.Own = stack.HasOwn(frames) ||
		!hasLines && slices.ContainsFunc(t.calls, func(c call) bool { return !isSystemObject(c.site.object.path) })
	c.Runner = c.Test == "" && runsRustTests(frames)
	// A running thread that could not be read counts too, so that no other thread's line is given in its place.
	c.Culprit = t.running && (c.Own || t.calls == nil) && !c.Runner
	return c
}

func isExit(frame stack.Frame) bool { return frame.Function == "exit" && !frame.Own }
