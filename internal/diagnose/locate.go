package diagnose

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

const (
	// The most bytes of a function's or a test's name, and of a path.
	maxName, maxPath = 200, 400
)

// locate adds the test, the stack and the places. The first three come from the process that the finding names or,
// if that has no line of the user's, from the nearest one above that waits for it.
func (v *view) locate(f *Finding) {
	named := v.byPID[f.PID]
	if named == nil || v.history.stacks.ByPID == nil {
		return
	}
	f.WantsInspector = survey.WantsInspector(v.history.stacks.Errors[f.PID])
	if dump := v.history.stacks.ByPID[f.PID]; dump != nil && leavesOpenWhatKeepsItAlive(f) {
		for _, resource := range dump.KeepsAlive {
			f.KeepsAlive = append(f.KeepsAlive, tidy(resource, 60))
		}
	}
	var below *inspect.Process
	var shown *stack.Thread
	for p := range v.lineage(named) {
		f.Test = cmp.Or(f.Test, tidy(v.testIn(p), maxName))
		// A callback that has yet to be called gives way to a line that waits for its process.
		threads := v.threadsOf(p)
		isBetter := len(threads) > 0 && (f.Location == "" || f.AtCallback && !threads[0].Uncalled)
		if isBetter && !v.history.stacks.ByPID[p.PID].Undecided && (below == nil || v.waitsForChild(p, below)) {
			shown = cmp.Or(v.place(f, p), shown)
		}
		below = p
	}
	v.relate(f, shown)
	if f.Location == "" && f.Reason != "" && errors.Is(v.history.stacks.Errors[f.PID], survey.ErrUnanswered) {
		f.Reason += "; " + v.whyNoLine(named)
	} else if f.Location == "" {
		f.Reason = cmp.Or(f.Reason, v.whyNoLine(named))
	}
}

// leavesOpenWhatKeepsItAlive is false where the wording of the kind names that.
func leavesOpenWhatKeepsItAlive(f *Finding) bool {
	return f.Variant != LeftOpen &&
		slices.Contains([]envelope.Kind{
			envelope.KindFinished, envelope.KindSleeping, envelope.KindThreads, envelope.KindUnknown,
		}, f.Kind)
}

// whyNoLine speaks of the process itself or, if that is an installed program, of the nearest script above it.
func (v *view) whyNoLine(named *inspect.Process) string {
	for p := range v.lineage(named) {
		err, name := v.history.stacks.Errors[p.PID], tidy(p.Name, maxTitle)
		switch dump := v.history.stacks.ByPID[p.PID]; {
		case dump != nil && dump.Undecided:
			return "no line: nothing shows which of the related places is the cause"
		case v.functionWithoutLine(p) != "":
			return "no line: the place within " + tidy(v.functionWithoutLine(p), maxTitle) + " could not be told"
		case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
			return "no line: there was no time to read the stack of " + name
		case errors.Is(err, fs.ErrPermission):
			return "no line: no permission to read the memory of " + name
		case errors.Is(err, errors.ErrUnsupported):
			return "no line: this system does not show the memory of " + name
		case err != nil && !errors.Is(err, stack.ErrOtherRuntime):
			return "no line: " + tidy(err.Error(), maxName)
		case dump != nil && dump.HiddenThreads:
			return "no line: only the main thread of " + name + " can be seen"
		case hasNoReader(p) && (p == named || v.titleOf(p) != ""):
			return "no line: timebox has no reader for the stacks of " + programOf(p)
		}
	}
	return "no line of yours is in its stack"
}

// functionWithoutLine returns the first thread's innermost function of the user's, if its line is unknown, or "".
func (v *view) functionWithoutLine(p *inspect.Process) string {
	threads := v.threadsOf(p)
	if len(threads) == 0 || !hasOwn(threads[0]) || threads[0].Frames[threads[0].InnermostOwn()].Line > 0 {
		return ""
	}
	return threads[0].Frames[threads[0].InnermostOwn()].Function
}

// place fills in the location and the stack from one process. A stack without a line of the user's is
// reported only if that is the process which the finding names. It returns the thread that it has used, or nil.
func (v *view) place(f *Finding, p *inspect.Process) *stack.Thread {
	threads := v.threadsOf(p)
	used := &threads[0]
	if p.PID == f.PID {
		used = &threads[v.threadFor(f.Kind, p, threads)]
	}
	thread := *used
	isAside := thread.Uncalled || thread.Unawaited ||
		thread.AwaitsPromise && f.Kind == envelope.KindListening && p.PID == f.PID
	if isAside && !waitExplains(f, p, thread) {
		return nil
	}
	own := thread.InnermostOwn()
	if own >= 0 && thread.Frames[own].Line > 0 {
		f.Location, f.InCaller, f.AtCallback = v.locationOf(thread.Frames[own]), p.PID != f.PID, thread.Uncalled
	} else if p.PID != f.PID {
		return nil
	}
	f.Test, f.Stack = cmp.Or(tidy(thread.Test, maxName), f.Test), v.stackOf(thread)
	if f.Kind == envelope.KindThreads && p.PID == f.PID {
		f.Waker = v.wakerOf(p, thread)
	}
	return used
}

// waitExplains reports whether what a callback or a stray await waits for is what the finding is about.
func waitExplains(f *Finding, p *inspect.Process, thread stack.Thread) bool {
	wait := thread.Wait
	if p.PID != f.PID {
		return wait == stack.ForChild
	}
	switch f.Kind {
	case envelope.KindFinished:
		return wait == stack.ForIO || f.Variant != LeftOpen && (thread.Uncalled || wait == stack.Timed)
	case envelope.KindSleeping:
		return wait == stack.Timed
	case envelope.KindThreads:
		return wait == stack.Blocked
	case envelope.KindListening:
		return wait == stack.ForClient
	case envelope.KindReply, envelope.KindConnect, envelope.KindDNS, envelope.KindStdin, envelope.KindWatching:
		return wait == stack.ForIO
	}
	return false
}

func (v *view) stackOf(thread stack.Thread) (frames []envelope.Frame) {
	for _, frame := range tellingFrames(thread) {
		frames = append(frames,
			envelope.Frame{Function: tidy(frame.Function, maxName), File: v.shownPath(frame.File), Line: frame.Line})
	}
	return frames
}

// wakerOf names something that will happen by itself and may wake a blocked thread, or returns "". No stack
// shows whether it will, and in some runtimes timers belong to no thread.
func (v *view) wakerOf(p *inspect.Process, blocked stack.Thread) string {
	threads := v.threadsOf(p)
	sleeper := slices.IndexFunc(threads, func(t stack.Thread) bool { return waitOf(p, t) == stack.Timed })
	switch {
	case sleeper >= 0 && hasOwn(threads[sleeper]) && blocked.AwaitsPromise:
		return "the timer at " + v.locationOf(threads[sleeper].Frames[threads[sleeper].InnermostOwn()])
	case sleeper >= 0 && hasOwn(threads[sleeper]):
		at := threads[sleeper].Frames[threads[sleeper].InnermostOwn()]
		return "the thread that sleeps in " + tidy(at.Function, maxName)
	case sleeper >= 0:
		return "another thread, which sleeps"
	case v.history.stacks.ByPID[p.PID].HiddenThreads:
		return "another thread or task, which cannot be seen here"
	case v.history.stacks.ByPID[p.PID].HiddenTimers && blocked.AwaitsPromise:
		return "a timer"
	case v.history.stacks.ByPID[p.PID].HiddenTimers && !awaitsLock(p, blocked):
		return "a timer, such as a context's deadline"
	}
	return ""
}

// waitsForChild reports whether a parent's current line is waiting for that child. It is not if the parent
// has left the child in the background and gone on.
func (v *view) waitsForChild(parent, child *inspect.Process) bool {
	if !v.history.stacks.ByPID[parent.PID].Shell {
		wait := waitOf(parent, v.threadsOf(parent)[0])
		return wait != stack.Timed && wait != stack.Running && wait != stack.ForClient
	}
	if parent.State == inspect.Running {
		return false
	}
	out := child.File(1)
	superseded, piped := false, false
	for _, sibling := range v.all() {
		if sibling.Parent == parent.PID && isNewer(sibling, child) {
			in := sibling.File(0)
			superseded = true
			piped = piped || in != nil && out != nil && in.Kind == inspect.FilePipe && in.Path == out.Path
		}
	}
	return !superseded || piped
}

func isNewer(a, b *inspect.Process) bool {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) > 0
}

// threadFor returns the index of the first thread in the user's code that does what the kind says, or else the first.
func (v *view) threadFor(kind envelope.Kind, p *inspect.Process, threads []stack.Thread) int {
	i := slices.IndexFunc(threads, func(t stack.Thread) bool {
		// No other line may stand in for that of a running thread which could not be read.
		mayReplaceFirst := !t.Uncalled || threads[0].Uncalled || kind == envelope.KindListening
		return (hasOwn(t) || len(t.Frames) == 0) && mayReplaceFirst && v.shows(kind, p, t)
	})
	return max(i, 0)
}

func (v *view) shows(kind envelope.Kind, p *inspect.Process, t stack.Thread) bool {
	system := cmp.Or(threadByID(p, t.ID), &inspect.Thread{})
	switch kind {
	case envelope.KindBusy, envelope.KindMemory:
		return t.Wait == stack.Running || t.Wait == stack.Unclear && v.history.keptBusy(p, system)
	case envelope.KindLock:
		return system.Call == inspect.CallLock
	case envelope.KindListening:
		return t.Wait == stack.ForClient
	case envelope.KindConnect, envelope.KindDNS, envelope.KindTransferring,
		envelope.KindReply, envelope.KindStdin, envelope.KindTerminal, envelope.KindPipe:
		return t.Wait == stack.ForIO || t.Wait == stack.Unclear && len(system.Waits) > 0
	}
	return true
}

// keptBusy reports whether a thread has wanted the CPU for a good part of the last moments.
func (h *History) keptBusy(p *inspect.Process, t *inspect.Thread) bool {
	earlier := h.before(cpuWindow)
	was := cmp.Or(threadByID(earlier.process(p), t.ID), &inspect.Thread{})
	return t.Runnable-was.Runnable > time.Duration(realWork*float64(h.last().At-earlier.At))
}

// process returns the sample's own reading of p, or nil.
func (s *Sample) process(p *inspect.Process) *inspect.Process {
	for i := range s.Processes {
		if s.Processes[i].Same(p) {
			return &s.Processes[i]
		}
	}
	return nil
}

func (v *view) shownPath(file string) string {
	for _, folder := range v.history.stacks.Folders {
		inside, isInside := strings.CutPrefix(file, strings.TrimSuffix(folder, "/")+"/")
		if isInside {
			return tidy(inside, maxPath)
		}
	}
	return tidy(file, maxPath)
}

func tidy(name string, longest int) string { return text.ClipName(text.OneLine(name), longest) }
