package native

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

// role is why a thread might explain a hang. The likeliest comes first.
type role uint8

const (
	spinning role = iota
	runningTest
	runningMain
	inUserCode
	// onlyJoins waits for a thread that has one of the roles above, if any has.
	onlyJoins
	inLibrary
	runningRunner
)

type ranked struct {
	stack.Thread
	role     role
	activity activity
}

func (p *program) rank(threads []thread) *stack.Dump {
	dump := &stack.Dump{Runtime: stack.Native}
	hasLines := false
	for _, s := range p.sites {
		hasLines = hasLines || stack.HasOwn(s.frames)
	}
	var all []ranked
	for _, t := range threads {
		isMain := t.ID == p.target.Process().PID
		if t.ended {
			dump.MainReturned = dump.MainReturned || isMain
			continue
		}
		r := describe(&t, isMain, hasLines)
		dump.MainReturned = dump.MainReturned || isMain && slices.ContainsFunc(r.Frames, isExit)
		all = append(all, r)
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.role, b.role), cmp.Compare(a.activity, b.activity))
	})
	inheritTest(all)
	for _, r := range all {
		dump.Threads = append(dump.Threads, r.Thread)
	}
	dump.MainReturned = dump.MainReturned && len(all) > 0
	return dump
}

// describe takes any code outside the system's libraries for the user's if no thread has lines to go by.
func describe(t *thread, isMain, hasLines bool) ranked {
	frames := framesOf(t.calls)
	r := ranked{Thread: stack.Thread{ID: t.ID, Frames: frames, Test: testOf(t, isMain, frames)}}
	if runsRustTests(frames) {
		// The main function that rustc writes claims to be at the top of the user's file.
		for i := len(frames) - 1; i >= 0 && !runsRustTests(frames[i:]); i-- {
			frames[i].Own = false
		}
	}
	r.activity = activityOf(t, frames)
	r.Wait = r.activity.wait(t)
	own := stack.HasOwn(frames) ||
		!hasLines && slices.ContainsFunc(t.calls, func(c call) bool { return !isSystemObject(c.site.object.path) })
	switch {
	case r.Test == "" && runsRustTests(frames):
		r.role = runningRunner
	case t.running && (own || t.calls == nil):
		// If it could not be read, no other thread's line must be given in its place.
		r.role = spinning
	case !own && r.Test == "":
		r.role = inLibrary
	case r.activity == joining:
		r.role = onlyJoins
	case r.Test != "":
		r.role = runningTest
	case isMain:
		r.role = runningMain
	default:
		r.role = inUserCode
	}
	return r
}

// inheritTest gives the first thread the name of the test, if only one is under way.
func inheritTest(all []ranked) {
	var tests []string
	for _, r := range all {
		if r.Test != "" {
			tests = append(tests, r.Test)
		}
	}
	if len(tests) == 1 {
		all[0].Test = tests[0]
	}
}

func isExit(frame stack.Frame) bool { return frame.Function == "exit" && !frame.Own }
