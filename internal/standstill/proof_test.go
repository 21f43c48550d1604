package standstill

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

const limit = 110 * time.Second

// deadRun draws a chain of wrappers above some tests, in which every thread waits for the tree or past the limit.
func deadRun(t *rapid.T) *Evidence {
	e := &Evidence{Limit: limit}
	wrappers, tests := rapid.IntRange(0, 3).Draw(t, "wrappers"), rapid.IntRange(1, 3).Draw(t, "tests")
	for i := range wrappers + tests {
		p := Process{RunsTests: i >= wrappers, InUserCode: i >= wrappers}
		p.PID, p.Parent = 10+i, 9+min(i, wrappers)
		pipe := "pipe:[" + strconv.Itoa(i) + "]"
		p.Files = []inspect.File{{FD: 3, Path: pipe}, {FD: 4, Path: pipe}, {FD: 5, Path: "anon_inode:[eventfd]"}}
		for id := range rapid.IntRange(1, 4).Draw(t, "threads") {
			thread := rapid.SampledFrom([]inspect.Thread{
				{Call: inspect.CallFutex},
				{Call: inspect.CallFutex, Timed: true, Timeout: limit + 1},
				{Call: inspect.CallSleep, Timed: true, Timeout: time.Hour},
				{Call: inspect.CallRead, Waits: []inspect.Wait{{FD: 3}}},
				{Call: inspect.CallPoll, Waits: []inspect.Wait{{FD: 3}, {FD: 5}}},
			}).Draw(t, "wait")
			thread.ID, thread.State, thread.Wakeups = 100*p.PID+id, inspect.Sleeping, 7
			p.Threads, p.ThreadCount = append(p.Threads, thread), id+1
		}
		e.Processes = append(e.Processes, p)
	}
	lookAgain(e)
	return e
}

func lookAgain(e *Evidence) {
	e.Again = nil
	for _, p := range e.Processes {
		p.Threads = slices.Clone(p.Threads)
		e.Again = append(e.Again, p.Process)
	}
}

// harm is one way in which a run may go on.
type harm func(e *Evidence, p *Process, t *inspect.Thread)

func waitsOn(file inspect.File) harm {
	return func(_ *Evidence, p *Process, t *inspect.Thread) {
		file.FD = 6
		p.Files, t.Call, t.Waits = append(p.Files, file), inspect.CallPoll, append(slices.Clone(t.Waits), inspect.Wait{FD: 6})
	}
}

func harms(t *rapid.T) map[string]harm {
	due := time.Duration(rapid.Int64Range(0, int64(limit)).Draw(t, "due"))
	socket := func(s inspect.Socket) harm { return waitsOn(inspect.File{Path: "socket:[1]", Socket: &s}) }
	return map[string]harm{
		"a timeout": func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Timed, t.Timeout = true, due },
		"no limit":  func(e *Evidence, _ *Process, t *inspect.Thread) { e.Limit, t.Timed, t.Timeout = 0, true, time.Hour },
		"a runtime's timer": func(_ *Evidence, p *Process, t *inspect.Thread) {
			p.Managed, p.HasTimer, p.Timer = []int{t.ID}, true, due
		},
		"it runs":             func(_ *Evidence, _ *Process, t *inspect.Thread) { t.State = inspect.Running },
		"it is stopped":       func(_ *Evidence, _ *Process, t *inspect.Thread) { t.State = inspect.Stopped },
		"no count":            func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Wakeups = 0 },
		"a hidden call":       func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Call = inspect.CallHidden },
		"another call":        func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Call = inspect.CallOther },
		"a lock":              func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Call = inspect.CallLock },
		"unlisted waits":      func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Unlisted = true },
		"pause":               func(_ *Evidence, _ *Process, t *inspect.Thread) { t.Call, t.Timed = inspect.CallSleep, false },
		"a missing thread":    func(_ *Evidence, p *Process, _ *inspect.Thread) { p.ThreadCount++ },
		"hidden files":        func(_ *Evidence, p *Process, _ *inspect.Thread) { p.FilesHidden = true },
		"another clock":       func(_ *Evidence, p *Process, _ *inspect.Thread) { p.OwnNamespace = true },
		"shared memory":       func(_ *Evidence, p *Process, _ *inspect.Thread) { p.WaitsInSharedMemory = true },
		"a pipe from outside": waitsOn(inspect.File{Path: "pipe:[99]"}),
		"a watcher":           waitsOn(inspect.File{Path: "anon_inode:inotify"}),
		"a ring":              waitsOn(inspect.File{Path: "anon_inode:[io_uring]"}),
		"a ring's eventfd": func(e *Evidence, p *Process, t *inspect.Thread) {
			p.HasRing = true
			waitsOn(inspect.File{Path: "anon_inode:[eventfd]"})(e, p, t)
		},
		"a connection":   socket(inspect.Socket{ID: 1, PeerID: 1}),
		"a listener":     socket(inspect.Socket{State: inspect.Listening}),
		"a peer outside": socket(inspect.Socket{Protocol: inspect.Unix, ID: 1, PeerID: 2}),
		"a pipe that an outsider has": func(e *Evidence, p *Process, t *inspect.Thread) {
			e.HeldOutside, t.Call, t.Waits = []string{p.Files[0].Path}, inspect.CallRead, []inspect.Wait{{FD: 3}}
		},
		"a child of a test": func(e *Evidence, _ *Process, _ *inspect.Thread) {
			child := e.Processes[len(e.Processes)-1]
			child.PID, child.Parent = 99, child.PID
			e.Processes = append(e.Processes, child)
		},
		"a bystander": func(e *Evidence, _ *Process, _ *inspect.Thread) {
			orphan := e.Processes[0]
			orphan.PID, orphan.Parent, orphan.RunsTests = 99, 1, false
			e.Processes = append(e.Processes, orphan)
		},
		"no test": func(e *Evidence, _ *Process, _ *inspect.Thread) {
			for i := range e.Processes {
				e.Processes[i].RunsTests = false
			}
		},
	}
}

func anyThread(t *rapid.T, e *Evidence) (process, thread int) {
	process = rapid.IntRange(0, len(e.Processes)-1).Draw(t, "process")
	return process, rapid.IntRange(0, len(e.Processes[process].Threads)-1).Draw(t, "thread")
}

func TestAnyOneWayToGoOnAnywhereSpoilsTheProof(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range slices.Sorted(maps.Keys(harms(t))) {
			e := deadRun(t)
			if obstacle := e.Obstacle(); obstacle != None {
				t.Fatalf("a dead run has the obstacle %q", obstacle)
			}
			process, thread := anyThread(t, e)
			harms(t)[name](e, &e.Processes[process], &e.Processes[process].Threads[thread])
			if lookAgain(e); e.Obstacle() == None {
				t.Fatalf("proved in spite of %s", name)
			}
		}
	})
}

func TestAnyChangeBetweenTheLooksSpoilsTheProof(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := deadRun(t)
		process, thread := anyThread(t, e)
		p := &e.Again[process]
		rapid.SampledFrom([]func(){
			func() { p.Threads[thread].Wakeups++ },
			func() { p.Threads[thread].State = inspect.Running },
			func() { p.Threads = slices.Delete(p.Threads, thread, thread+1) },
			func() { p.Start++ },
			func() { e.Again = append(e.Again, inspect.Process{PID: 99}) },
		}).Draw(t, "change")()
		if obstacle := e.Obstacle(); obstacle != Ran {
			t.Fatalf("the obstacle is %q", obstacle)
		}
	})
}

func TestOnlyTheRunnerThatHasFinishedMayListen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := deadRun(t)
		process, thread := anyThread(t, e)
		p := &e.Processes[process]
		waitsOn(inspect.File{Socket: &inspect.Socket{State: inspect.Listening}})(e, p, &p.Threads[thread])
		finished, _ := anyThread(t, e)
		e.Processes[finished].Finished = true
		if proved := e.Obstacle() == None; proved != (p.Finished && p.RunsTests) {
			t.Fatalf("proved is %v", proved)
		}
	})
}

func TestAWrapperMayCatchAnySignalButAnAlarm(t *testing.T) {
	alarm, known := sys.ParseSignal("ALRM")
	if !known {
		t.Skip("needs a system with alarms")
	}
	rapid.Check(t, func(t *rapid.T) {
		e := deadRun(t)
		process, _ := anyThread(t, e)
		p := &e.Processes[process]
		p.Caught = []sys.Signal{rapid.SampledFrom([]sys.Signal{alarm, sys.Terminate, sys.Interrupt}).Draw(t, "signal")}
		if proved := e.Obstacle() == None; proved != (!p.RunsTests && p.Caught[0] != alarm) {
			t.Fatalf("proved is %v", proved)
		}
	})
}
