package python

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// described is a candidate, with what is needed to tell whether another one waits for it.
type described struct {
	stack.Candidate
	frames []frame
	// object is its threading.Thread, or 0 for one that threading did not start.
	object uint64
	// locks means that it cannot get a lock.
	locks bool

	isTask bool
	// It waits for a task if it waits on an object which that one notifies.
	waitsOn, notifies []uint64
	// heldBy is the thread that runs other code in the task's loop, or nil while that is idle.
	heldBy *described
}

// explain turns threads, oldest first, into a dump.
func (h *heap) explain(threads []thread) *stack.Dump {
	dump := &stack.Dump{}
	var all []*described
	for _, t := range threads {
		if len(t.frames) > 0 && h.Err() == nil {
			all = append(all, h.describeWithTasks(t)...)
		}
	}
	var candidates []stack.Candidate
	for i, s := range all {
		s.Main, s.WaitRank = i == 0, waitRank(s)
		if isAwaited := h.awaitedBy(s); isAwaited != nil {
			s.Awaits = func(other int) bool { return isAwaited(all[other]) }
		}
		candidates = append(candidates, s.Candidate)
		dump.MainReturned = dump.MainReturned || indexOf(s.frames, shutdown) >= 0
	}
	dump.Threads = stack.Rank(candidates)
	return dump
}

// describeWithTasks gives a thread, and then the suspended tasks of its event loop. The main task's stack goes on into
// the calls that started the loop, and stands for the thread while that is idle.
func (h *heap) describeWithTasks(t thread) []*described {
	turn := indexOf(t.frames, loopTurn)
	if turn < 0 || slices.ContainsFunc(t.frames[:turn], isForkedStart) {
		return []*described{h.describeThread(t)}
	}
	var main uint64
	if start := indexOf(t.frames, "asyncio/base_events.py:run_until_complete"); start >= 0 {
		main = h.local(t.frames[start], "future")
	}
	tasks := h.suspendedTasks(t, t.frames[turn], main)
	hasMain := len(tasks) > 0 && tasks[0].object == main
	// A plug-in may run the test in another task than the one that it starts the loop for.
	item := h.pytestItem(t.frames)
	if i := slices.IndexFunc(tasks, func(t *task) bool { return runsItem(t.frames, item) }); i >= 0 {
		tasks[0], tasks[i], hasMain = tasks[i], tasks[0], true
	}
	var all []*described
	var heldBy *described
	idle := loopIsIdle(t.frames)
	switch {
	case !idle:
		// Even a sleep is no ticker's here, since no task can run meanwhile.
		heldBy = h.describeThread(t)
		heldBy.Sleeps, all = false, append(all, heldBy)
	case !hasMain:
		s := h.describeThread(t)
		s.waitsOn, all = []uint64{main}, append(all, s)
	}
	untimed := idle && h.local(t.frames[turn], "timeout") == h.none
	for i, task := range tasks {
		frames := task.frames
		if i == 0 && hasMain {
			frames = slices.Concat(frames, t.frames[turn+1:])
		}
		s := h.describe(frames)
		s.isTask, s.heldBy, s.waitsOn, s.notifies = true, heldBy, h.waitedOn(task), h.notified(task.object, 0)
		s.Wait, s.locks = waitOfTask(frames[0], untimed), frames[0].library == "asyncio/locks.py:acquire"
		s.Background, s.Sleeps = isBackground(s.Wait, nil), s.Wait == stack.Timed
		if idle && t.system != nil {
			s.ID = t.system.ID
		}
		all = append(all, s)
	}
	markDeadlocked(all)
	// A forked child has its parent's test beneath it.
	if !slices.ContainsFunc(t.frames, isForkedStart) {
		for _, s := range all {
			s.StartedBy = cmp.Or(all[0].Test, item)
		}
	}
	return all
}

func (h *heap) describeThread(t thread) *described {
	s := h.describe(slices.Clone(t.frames))
	s.Wait = waitOf(t.frames, h)
	s.Background, s.Sleeps = isBackground(s.Wait, t.system), s.Wait == stack.Timed
	if t.system != nil {
		s.ID, s.Sleeps = t.system.ID, s.Sleeps || !s.RunsChild && stack.OnlySleeps(t.system)
		// A plain lock has no frame.
		s.locks = t.frames[0].Own && t.system.Call == inspect.CallFutex && !t.system.Timed
	}
	return s
}

// isForkedStart knows the frame outside which lies the place where the parent stood when it forked.
func isForkedStart(f frame) bool { return f.library == "multiprocessing/process.py:_bootstrap" }

func (h *heap) describe(frames []frame) *described {
	s := describe(frames, h.files, h)
	if outermost := s.frames[len(s.frames)-1]; outermost.library == "threading.py:_bootstrap" {
		s.object = h.local(outermost, "self")
	}
	return s
}

// witness knows a little of the variables of frames, or gives the zero value.
type witness interface {
	// classOf names the class of a method.
	classOf(f frame) string
	pytestItem(frames []frame) string
	// waitByTimeout says whether the first of the frames has a timeout.
	waitByTimeout(frames []frame) stack.Wait
}

// describe says what the frames alone show.
func describe(frames []frame, files *files, w witness) *described {
	s := &described{frames: frames}
	s.Test = testName(s.frames, files, w)
	if forked := slices.IndexFunc(s.frames, isForkedStart); forked >= 0 {
		s.frames = s.frames[:forked+1]
	}
	for _, f := range s.frames {
		s.Frames = append(s.Frames, f.Frame)
	}
	s.RunsChild, s.UsesPool = s.CallsFile("/subprocess.py"), s.CallsFile("/multiprocessing/", "/concurrent/futures/")
	s.Own, s.Idle = stack.HasOwn(s.Frames), s.isInside(queueReads...)
	if !s.Own {
		s.Test = ""
	}
	return s
}
