package diagnose

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// This file adds to a finding what the rest of the run shows about it.

func (v *view) addCircumstances(f *Finding) {
	p := v.byPID[f.PID]
	if p == nil {
		return
	}
	switch f.Kind {
	case envelope.KindBusy:
		v.describeWork(f)
	case envelope.KindFinished:
		v.nameLibraryThread(f, p)
	case envelope.KindSleeping:
		if refused, address := v.refusal(); refused {
			f.Variant, f.Address = Refused, address
		} else {
			f.Advancing = v.printsProgress()
		}
	case envelope.KindThreads:
		v.nameLibraryThread(f, p)
		f.Advancing = v.blockedOnlyForNow(p)
		v.noteLostWorker(f, p)
	case envelope.KindPipe:
		if f.Variant != HeldOpen {
			f.Advancing = v.printsProgress()
			v.noteLostWorker(f, p)
		}
	case envelope.KindReply, envelope.KindUnknown:
		f.Advancing = v.printsProgress()
	}
}

var (
	refusedConnection = lazyPattern(`(?i)ECONNREFUSED|connection refused|(could not|couldn't|failed to) connect`)
	hostAndPort       = lazyPattern(`(\d+\.\d+\.\d+\.\d+|localhost|\[[\da-f:]+\]|::1):\d+`)
)

// refusal reports whether the output ends in a refused connection, and gives its address if the line has one.
// A refused handshake is over too soon for any sample.
func (v *view) refusal() (refused bool, address string) {
	const reach, lastWords = 24, 2
	lines := lastLines(v.Recent+v.Pending, reach)
	at := slices.IndexFunc(lines, refusedConnection().MatchString)
	if at < 0 {
		return false, ""
	}
	// With a trace after each, only the same lines after an earlier refusal show that it has not got through since.
	period := 1 + slices.Index(lines[at+1:], lines[at])
	repeats := period > at && slices.Equal(lines[:at], lines[period:period+at])
	if !repeats && (at >= lastWords || at > 0 && !speaksOfWaiting(lines[0])) {
		return false, ""
	}
	return true, hostAndPort().FindString(lines[at])
}

func speaksOfWaiting(line string) bool {
	return text.ContainsAny(strings.ToLower(line), "wait", "retry", "trying", "attempt",
		"not ready", "not yet", "still ", "unavailable", "sleeping", "reconnect")
}

// printsProgress reports whether new text has kept coming up to the end. A loop that says the same each time,
// or says that it waits, makes no progress.
func (v *view) printsProgress() bool {
	const fewestPrints, usualGap = 3, 1200 * time.Millisecond
	past := v.history.past
	if past.prints < fewestPrints || v.At-past.printedAt > min(v.At/3, max(usualGap, past.printGap*3/2)) {
		return false
	}
	lines := lastLines(v.Recent+v.Pending, 2)
	return len(lines) > 0 && !speaksOfWaiting(lines[0]) && (len(lines) == 1 || lines[0] != lines[1])
}

// blockedOnlyForNow reports whether a process whose thread is blocked gets on all the same. What the others do says
// nothing of a thread that cannot get a lock, unless one that sleeps in the same function may be holding it.
func (v *view) blockedOnlyForNow(p *inspect.Process) bool {
	threads := v.threadsOf(p)
	moves := func(t stack.Thread) bool { return hasOwn(t) && v.wasReleased(p, t.ID) }
	if len(threads) > 0 && awaitsLock(p, threads[0]) {
		function := threads[0].Frames[threads[0].InnermostOwn()].Function
		mayHold := func(t stack.Thread) bool {
			return waitOf(p, t) == stack.Timed &&
				slices.ContainsFunc(t.Frames, func(f stack.Frame) bool { return f.Function == function })
		}
		return moves(threads[0]) || slices.ContainsFunc(threads, mayHold) && v.printsProgress()
	}
	return v.printsProgress() || slices.ContainsFunc(threads, moves)
}

// wasReleased reports whether a blocked thread was woken in the last second, which only another can do.
func (v *view) wasReleased(p *inspect.Process, thread int) bool {
	was, now := threadByID(v.history.before(900*time.Millisecond).process(p), thread), threadByID(p, thread)
	isBlocked := func(t *inspect.Thread) bool { return t != nil && t.Call == inspect.CallFutex && !t.Timed }
	return isBlocked(was) && isBlocked(now) && now.Wakeups > was.Wakeups
}

// noteLostWorker is for a process that waits for its pool, when a worker has ended and none of the others is at work.
func (v *view) noteLostWorker(f *Finding, p *inspect.Process) {
	threads := v.threadsOf(p)
	atWork := func(child *inspect.Process) bool {
		return child.Parent == p.PID && (isRunning(child) || v.history.stacks.ByPID[child.PID].HasOwnFrame())
	}
	if f.Advancing || len(threads) == 0 || !threads[0].UsesPool || slices.ContainsFunc(v.all(), atWork) {
		return
	}
	if lost := v.history.past.lostWorker; lost.parent == p.PID {
		f.Variant, f.Worker = WorkerLost, lost.pid
	} else if p.ChildFaults != 0 && threads[0].CallsFile("/multiprocessing/pool.py") && slices.Contains(v.wrappers, p) {
		// It ended between two samples, and the pool has reaped and replaced it.
		f.Variant = WorkerLost
	}
}

// nameLibraryThread shows the thread that keeps a process from exiting, if none is in the user's code.
func (v *view) nameLibraryThread(f *Finding, p *inspect.Process) {
	dump := v.history.stacks.ByPID[p.PID]
	if dump == nil || !dump.MainReturned || dump.HasOwnFrame() || f.Location != "" {
		return
	}
	for _, t := range dump.Threads {
		frames := slices.DeleteFunc(slices.Clone(t.Frames), startsThreads)
		if t.ID == p.PID || len(frames) == 0 {
			continue
		}
		entry := frames[len(frames)-1]
		f.LibraryThread, f.Stack = tidy(entry.Function, maxName), v.stackOf(stack.Thread{Frames: frames})
		if entry.File != "" {
			f.LibraryThread += " (" + tidy(path.Base(entry.File), maxName) + ")"
		}
		return
	}
}

// startsThreads is true of the frames that every thread of a runtime has.
func startsThreads(f stack.Frame) bool {
	return strings.HasSuffix(f.File, "/threading.py") ||
		stack.HasPrefix(f.Function, "java.lang.Thread.", "start_thread", "clone", "__clone")
}
