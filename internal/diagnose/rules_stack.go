package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file holds the rules that go by stacks. They see past the timers and listeners of other threads.

// suspect is the thread that most likely explains its process.
type suspect struct {
	process *inspect.Process
	thread  stack.Thread
	wait    stack.Wait
}

// suspects lists each process's first thread if that is in a test or in the user's code: tests first, then
// from the bottom of the tree up. It leaves out a pool's controller if one of its workers is listed.
func (v *view) suspects() []suspect {
	var all []suspect
	for _, p := range v.all() {
		threads := v.threadsOf(p)
		if len(threads) > 0 && (threads[0].Test != "" || hasOwn(threads[0])) && !v.history.stacks.ByPID[p.PID].Shell {
			all = append(all, suspect{p, threads[0], waitOf(p, threads[0])})
		}
	}
	var tests, others []suspect
	for _, s := range all {
		hasWorker := slices.ContainsFunc(all, func(other suspect) bool {
			return other.process != s.process && v.within(other.process, s.process.PID) && !listens(other.process)
		})
		switch {
		case hasWorker && s.thread.UsesPool:
		case s.thread.Test != "":
			tests = append(tests, s)
		default:
			others = append(others, s)
		}
	}
	return append(tests, others...)
}

func listens(p *inspect.Process) bool { return len(p.ListeningPorts()) > 0 }

// isTesting reports whether a suspect is a test runner, even in a fixture, or was started by one and is no server.
func (v *view) isTesting(s suspect) bool {
	tests := func(p *inspect.Process) bool { return survey.IsRunner(p) || v.testIn(p) != "" }
	return tests(s.process) || !listens(s.process) && v.inLineage(s.process, tests)
}

// besideServers reports whether the tree has servers, and p was started after them without being
// above or below any.
func (v *view) besideServers(p *inspect.Process) bool {
	return len(v.ports) > 0 && !slices.ContainsFunc(v.all(), func(server *inspect.Process) bool {
		return listens(server) && (v.within(server, p.PID) || v.within(p, server.PID) || isNewer(server, p))
	})
}

// blockedNonServer finds a blocked thread that explains the hang even if the tree has a listener. A healthy
// server may well block its main thread, but not in a test or on a lock.
func (v *view) blockedNonServer() *Finding {
	return v.findBlocked(func(s suspect) bool {
		return v.isTesting(s) || awaitsLock(s.process, s.thread) || v.besideServers(s.process)
	})
}

func (v *view) blockedThread() *Finding { return v.findBlocked(func(suspect) bool { return true }) }

func (v *view) findBlocked(counts func(suspect) bool) *Finding {
	for _, s := range v.suspects() {
		f := found(envelope.KindThreads, s.process)
		switch {
		case !counts(s), v.history.stacks.ByPID[s.process.PID].Undecided:
		case s.wait == stack.Blocked && v.retriesAfterRefusal(s):
			return found(envelope.KindSleeping, s.process)
		case s.wait == stack.ForClient && s.thread.Test != "":
			f.Variant = Unvisited
			return f
		case s.wait == stack.Blocked && (awaitsLock(s.process, s.thread) || !v.othersWaitOutside(s.process)):
			f.Variant = Stuck
			if s.thread.AwaitsPromise {
				f.Variant = Unsettled
			}
			return f
		}
	}
	return nil
}

// retriesAfterRefusal is for an await on a client that reconnects by itself, with a timer that no promise leads to.
func (v *view) retriesAfterRefusal(s suspect) bool {
	if !s.thread.AwaitsPromise || !v.history.stacks.ByPID[s.process.PID].HiddenTimers {
		return false
	}
	refused, _ := v.refusal()
	return refused
}

// sleepingNonServer is like blockedNonServer for a thread that sleeps.
func (v *view) sleepingNonServer() *Finding {
	return v.findSleeper(func(s suspect) bool {
		return v.isTesting(s) || v.besideServers(s.process) || len(v.ports) > 0 && v.pollsItsServer(s)
	})
}

func (v *view) sleepingThread() *Finding { return v.findSleeper(func(suspect) bool { return true }) }

func (v *view) findSleeper(counts func(suspect) bool) *Finding {
	for _, s := range v.suspects() {
		if s.wait == stack.Timed && counts(s) {
			return found(envelope.KindSleeping, s.process)
		}
	}
	return nil
}

// pollsItsServer reports whether a script has started a server and now polls it. A server that sleeps in
// its main function, only to stay alive, does not count.
func (v *view) pollsItsServer(s suspect) bool {
	own := s.thread.InnermostOwn()
	// Frameworks sleep too, further down, as Django's reloader does.
	if dump := v.history.stacks.ByPID[s.process.PID]; own < 0 || own > 2 || dump.MainReturned || dump.OnlyKeptAlive() {
		return false
	}
	if !listens(s.process) {
		return !v.inLineage(s.process, listens) && v.wokeOfLate(s.process, s.thread.ID)
	}
	if s.thread.AwaitsPromise {
		return v.connectsToItself(s.process)
	}
	at := s.thread.Frames[own]
	inMain := at.TopLevel || at.Function == "main" || strings.HasSuffix(at.Function, ".main")
	return !inMain && s.thread.ID == s.process.PID && v.wokeOfLate(s.process, s.thread.ID)
}

// wokeOfLate reports whether a thread has run in the last second. It is true if the samples do not have the
// thread, as for a goroutine.
func (v *view) wokeOfLate(p *inspect.Process, thread int) bool {
	was, now := threadByID(v.history.before(time.Second).process(p), thread), threadByID(p, thread)
	return was == nil || now == nil || now.Wakeups > was.Wakeups
}

// mainReturned finds a program that only idle threads keep alive. It leaves a program with a listener to the
// rules for servers, and one whose threads wait for a lock to those for deadlocks.
func (v *view) mainReturned() *Finding {
	if len(v.ports) > 0 || v.showsTest() {
		return nil
	}
	for _, p := range v.all() {
		dump := v.history.stacks.ByPID[p.PID]
		if dump == nil || !dump.MainReturned {
			continue
		}
		occupied := slices.ContainsFunc(dump.Threads, func(t stack.Thread) bool {
			wait := waitOf(p, t)
			return hasOwn(t) && (wait != stack.Blocked && wait != stack.Timed || awaitsLock(p, t))
		})
		if !occupied {
			f := found(envelope.KindFinished, p)
			f.Variant = MainReturned
			return f
		}
	}
	return nil
}
