package node

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

// standing is how sure it is that a place explains the hang. A lower one is surer.
type standing int

const (
	// executing is a thread in the user's code, which holds up its whole loop.
	executing standing = iota
	// awaited is a chain for which the test or the program waits, or else the test's first line.
	awaited
	// pending is any other chain, and may be an idle consumer or a ticker.
	pending
	// uncalled is the callback of something that keeps the loop alive.
	uncalled
	inLibrary
)

type place struct {
	stack.Candidate
	standing standing
}

// explain makes the dump. Without a whole scan, an await that was not found may be the cause, and so no callback is.
func (p *process) explain(scanned bool) *stack.Dump {
	dump := &stack.Dump{RunnerReturned: p.runnerReturned}
	var places []place
	var mainKeepers, allKeepers []keeper
	for i, t := range p.threads {
		keepers := p.keepersOf(t)
		places = slices.Concat(places, callsOf(t), p.awaitsOf(t, keepers))
		if scanned {
			places = append(places, p.callbacksOf(t, keepers)...)
		}
		if i == 0 {
			mainKeepers = keepers
		}
		allKeepers = append(allKeepers, keepers...)
		dump.TestsOver = dump.TestsOver || t.testsOver
		dump.HiddenTimers = dump.HiddenTimers || slices.ContainsFunc(t.timers, func(t timer) bool {
			return !t.isRunners() && (t.referenced() || p.unwrap(t.callback).Exists())
		})
	}
	dump.Threads = rank(places)
	if slices.ContainsFunc(places, func(pl place) bool { return pl.standing <= awaited }) {
		dump.TestsOver = false
		return dump
	}
	dump.Undecided = isUndecided(places, mainKeepers)
	if scanned && !slices.ContainsFunc(places, func(pl place) bool {
		return pl.standing == pending && pl.Wait == stack.ForIO
	}) {
		dump.KeepsAlive = namesOf(mainKeepers)
		dump.HasTimer = slices.ContainsFunc(mainKeepers, func(k keeper) bool { return k.wait == stack.Timed })
		dump.HasHelper = slices.ContainsFunc(mainKeepers, func(k keeper) bool { return k.isHelper && !k.secondary })
		dump.OnlyHelpers = len(mainKeepers) > 0 &&
			!slices.ContainsFunc(allKeepers, func(k keeper) bool { return !k.isHelper }) &&
			!slices.ContainsFunc(places, func(pl place) bool { return pl.standing == pending })
	}
	return dump
}

func rank(places []place) []stack.Thread {
	var candidates []stack.Candidate
	for _, pl := range places {
		pl.Own = stack.HasOwn(pl.Frames)
		pl.Main, pl.Background = pl.standing == awaited, pl.standing == uncalled
		pl.Sleeps = pl.Wait == stack.Timed
		if !pl.Own {
			pl.WaitRank = 2
		} else if pl.Sleeps {
			pl.WaitRank = 1
		}
		candidates = append(candidates, pl.Candidate)
	}
	threads := stack.Rank(candidates)
	stack.NameSoleTest(threads)
	return threads
}

// isUndecided reports whether more than one place, or a server, child or timer without one, may be the cause.
func isUndecided(places []place, keepers []keeper) bool {
	var lines []stack.Frame
	for _, pl := range places {
		if own := pl.InnermostOwn(); own >= 0 && len(lines) < 2 && !slices.Contains(lines, pl.Frames[own]) {
			lines = append(lines, pl.Frames[own])
		}
	}
	hasRival := slices.ContainsFunc(keepers, func(k keeper) bool {
		explained := slices.ContainsFunc(places, func(pl place) bool { return pl.Wait == k.wait })
		return !explained && !k.secondary && k.wait != stack.Blocked && k.wait != stack.ForIO
	})
	return len(lines) > 1 || len(lines) == 1 && hasRival
}

// callsOf gives the JavaScript that a thread is in, if any.
func callsOf(t *thread) []place {
	pl := place{standing: inLibrary}
	pl.Thread = stack.Thread{ID: t.id, Frames: t.frames}
	pl.RunsChild = pl.CallsFile("child_process")
	switch {
	case len(t.frames) == 0:
		return nil
	case stack.HasOwn(t.frames):
		pl.standing, pl.Culprit = executing, true
	}
	if t.running {
		pl.Wait = stack.Running
	}
	if len(t.tests) == 1 && pl.Culprit {
		pl.StartedBy = t.tests[0].name
	}
	return []place{pl}
}

func (p *process) awaitsOf(t *thread, keepers []keeper) (places []place) {
	add := func(frames []stack.Frame, tests []test, timed bool, standing standing) {
		thread := stack.Thread{
			ID: t.id, Frames: frames, Wait: stack.Blocked, AwaitsPromise: true, Unawaited: standing == pending,
		}
		// Nothing shows which handle an await is for.
		if i := slices.IndexFunc(keepers, func(k keeper) bool { return k.mayAnswer }); timed {
			thread.Wait = stack.Timed
		} else if i >= 0 {
			thread.Wait = keepers[i].wait
		}
		if len(tests) == 1 {
			thread.Test = tests[0].name
		}
		places = append(places, place{stack.Candidate{Thread: thread}, standing})
	}
	inRunner := isRunner(p.target.Process()) || len(t.tests) > 0 ||
		t.testsOver || slices.ContainsFunc(t.chains, chain.holdsRunner)
	likelyMain := soleLikelyMain(t.chains, t.loop.entryScript())
	var held []test
	for _, c := range t.chains {
		// A test that has timed out stays suspended. In a runner, only what some code still awaits may matter.
		isStale := c.abandoned || inRunner && len(t.tests) == 0 && c.outermostOwn() == len(c.frames)-1
		switch tests := c.holds(t.tests); {
		case len(tests) > 0:
			held = append(held, tests...)
			add(c.frames, tests, c.timed, awaited)
		case c.holdsRunner():
			held = append(held, t.tests...)
			add(c.frames, t.tests, c.timed, awaited)
		case len(t.tests) == 0 && c.isMain(), !inRunner && c.tasks[len(c.tasks)-1] == likelyMain:
			add(c.frames, nil, c.timed, awaited)
		case c.lingering, !isStale && !c.timed:
			add(c.frames, nil, c.timed, pending)
		}
	}
	isDoneByTimer := len(t.tests) == 1 &&
		slices.ContainsFunc(t.timers, func(t timer) bool { return isDone(t.callback) })
	for _, running := range t.tests {
		if !slices.Contains(held, running) && !p.isCalling(t, running) {
			start := slices.DeleteFunc([]stack.Frame{p.sources.locate(running.function.Start())},
				func(f stack.Frame) bool { return !f.Own })
			add(start, []test{running}, isDoneByTimer, awaited)
		}
	}
	return places
}

// isCalling reports whether the thread's own stack has the test already.
func (p *process) isCalling(t *thread, running test) bool {
	start := p.sources.locate(running.function.Start())
	outermost := stack.Thread{Frames: t.frames}.OutermostOwn()
	if outermost < 0 {
		return false
	}
	at := t.frames[outermost]
	return !start.Own || at.File == start.File && at.Function == start.Function && at.Line >= start.Line
}

func (p *process) callbacksOf(t *thread, keepers []keeper) (places []place) {
	for _, k := range keepers {
		if frame := p.sources.locate(k.callback.Start()); frame.Own {
			thread := stack.Thread{ID: t.id, Frames: []stack.Frame{frame}, Wait: k.wait, Uncalled: true}
			places = append(places, place{stack.Candidate{Thread: thread}, uncalled})
		}
	}
	return places
}
