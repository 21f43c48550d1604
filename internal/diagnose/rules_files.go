package diagnose

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// This file holds the rules for a tree that waits for a file, a pipe or a disk.

// lazyPattern compiles on first use, since most runs need no pattern.
func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func (v *view) lock() *Finding {
	for w := range waiters(v.all()) {
		if w.thread.Call == inspect.CallLock {
			return lockFinding(w.process, w.file, opponent(w.file, true))
		}
	}
	var polled *Finding
	pairs(v.history.before(900*time.Millisecond), v.Sample, func(before, p *inspect.Process) {
		for i := range p.Files {
			if holder := opponent(&p.Files[i], false); holder != nil && polled == nil && keepsWaking(before, p) {
				polled = lockFinding(p, &p.Files[i], holder)
			}
		}
		if file := selfLocked(p); file != nil && polled == nil && inBusyHandler(p) && keepsWaking(before, p) {
			polled = lockFinding(p, file, &inspect.Lock{PID: p.PID, Program: text.OneLine(p.Name)})
		}
	})
	if polled != nil {
		return polled
	}
	return v.announcedLock()
}

// opponent returns the lock that stands in a process's way. Shared locks alone, which every SQLite
// connection holds, block nobody unless the process is known to be blocked.
func opponent(file *inspect.File, blocked bool) *inspect.Lock {
	var shared *inspect.Lock
	for i, lock := range file.Locks {
		switch {
		case lock.Own:
			blocked = blocked || lock.Exclusive
		case lock.Exclusive:
			return &file.Locks[i]
		default:
			shared = &file.Locks[i]
		}
	}
	if blocked {
		return shared
	}
	return nil
}

// selfLocked returns a database that a process has open twice and has locked for writing, or nil. The system
// takes all of a process's locks for one, so SQLite keeps its connections apart by itself.
func selfLocked(p *inspect.Process) *inspect.File {
	for _, locked := range p.Files {
		if !slices.ContainsFunc(locked.Locks, func(l inspect.Lock) bool { return l.Own && l.Exclusive }) {
			continue
		}
		isDatabase := func(f inspect.File) bool { return f.Path == strings.TrimSuffix(locked.Path, "-shm") }
		first := slices.IndexFunc(p.Files, isDatabase)
		if first >= 0 && slices.ContainsFunc(p.Files[first+1:], isDatabase) {
			return &p.Files[first]
		}
	}
	return nil
}

// inBusyHandler knows the step in which SQLite sleeps while a database stays locked.
func inBusyHandler(p *inspect.Process) bool {
	return slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
		return t.Call == inspect.CallSleep && t.Timeout == 100*time.Millisecond
	})
}

// keepsWaking tells a poller from a process that sleeps once with a locked file open,
// and from an event loop, which has other things to wake for.
func keepsWaking(before, p *inspect.Process) bool {
	return slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
		was := threadByID(before, t.ID)
		if !t.Timed || survey.IsHousekeeping(p, &t) || len(p.ListeningPorts()) > 0 {
			return false
		}
		const startUp = 8
		return was != nil && t.Wakeups > was.Wakeups || was == nil && t.Wakeups > startUp && t.Timeout < time.Second
	})
}

func lockFinding(p *inspect.Process, file *inspect.File, holder *inspect.Lock) *Finding {
	f := found(envelope.KindLock, p)
	f.Path = strings.TrimSuffix(file.Path, " (deleted)")
	if holder != nil {
		f.HolderPID, f.HolderProgram = holder.PID, holder.Program
	}
	return f
}

var aptLock = lazyPattern(`Could not get lock (/\S+)\. It is held by process (\d+)(?: \(([^ )]+))?`)

// announcedLock is for apt, which closes the lock file between tries but says what it waits for.
func (v *view) announcedLock() *Finding {
	latest := strings.Join(lastLines(v.Recent+v.Pending, 1), "")
	if !strings.HasPrefix(latest, "Waiting for cache lock") || len(v.leaves) == 0 {
		return nil
	}
	match := aptLock().FindStringSubmatch(latest)
	if match == nil {
		return nil
	}
	f := found(envelope.KindLock, v.leaves[0])
	f.Path, f.HolderProgram = match[1], match[3]
	f.HolderPID, _ = strconv.Atoi(match[2])
	return f
}

// unopenedFIFO finds a thread that is blocked opening a FIFO, among those that count.
func (v *view) unopenedFIFO(counts func(*inspect.Process, *inspect.Thread) bool) *Finding {
	for _, p := range v.all() {
		if slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
			return t.Call == inspect.CallOpenFIFO && counts(p, &t)
		}) {
			f := found(envelope.KindPipe, p)
			f.Variant = Unopened
			return f
		}
	}
	return nil
}

// helpersFIFO is for a thread that may be opening a FIFO on behalf of the first, which has nothing else to wait for.
func (v *view) helpersFIFO() *Finding {
	return v.unopenedFIFO(func(p *inspect.Process, t *inspect.Thread) bool {
		first := threadByID(p, p.PID)
		// A runtime with housekeeping of its own may keep a FIFO for a debugger, as .NET does.
		hasHelpers := !node.IsProgram(p.Name) &&
			slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool { return survey.IsHousekeeping(p, &t) })
		return first != nil && !first.Timed && !hasHelpers && !survey.IsHousekeeping(p, t)
	})
}

// parkedOnPipe is for Go, whose poller waits for every pipe at once, so that only a stack shows the reader.
func (v *view) parkedOnPipe() *Finding {
	for _, s := range v.suspects() {
		if s.wait != stack.ForIO || !s.thread.CallsFunction("os.(*File).") || !slices.Contains(v.leaves, s.process) {
			continue
		}
		for w := range waiters([]*inspect.Process{s.process}) {
			if w.Standing && w.file.Kind == inspect.FilePipe && isWaker(s.process, w.file) {
				f := found(envelope.KindPipe, s.process)
				if !s.thread.CallsFunction("os.(*File).Write") {
					f.Variant = Unwritten
				}
				return f
			}
		}
	}
	return nil
}

func (v *view) blockedPipe() *Finding {
	if f := v.unopenedFIFO(v.holdsUpProgram); f != nil {
		return f
	}
	for w := range waiters(v.all()) {
		// Node connects its children through socket pairs rather than pipes.
		if w.Write && (w.file.Kind == inspect.FilePipe || isUnnamed(w.file.Socket)) {
			return found(envelope.KindPipe, w.process)
		}
	}
	return nil
}

// emptyPipe comes last: most readers of an empty pipe are only waiting for the real culprit.
func (v *view) emptyPipe() *Finding {
	if v.callsHidden() || anyRunning(v.Sample) {
		return nil
	}
	for w := range waiters(v.leaves) {
		if w.file.Kind == inspect.FilePipe && w.direct() &&
			!slices.ContainsFunc(v.leaves, func(p *inspect.Process) bool {
				return hasCall(p, inspect.CallOther)
			}) {
			f := found(envelope.KindPipe, w.process)
			f.Variant = Unwritten
			return f
		}
	}
	return nil
}

// findHeldPipe is for a reader, such as a shell's $(...), whose writer has ended but for a daemon that
// it left behind. What the daemon waits for is beside the point.
func (h *History) findHeldPipe() *Finding {
	v := newView(h, h.last())
	leftovers, ends := v.pipeEnds()
	if len(leftovers) == 0 || h.findBusy() != nil || h.findTransfer() != nil {
		return nil
	}
	for w := range waiters(v.all()) {
		holder := leftovers[w.file.Path]
		if holder == nil || w.Write || ends[w.file.Path] != 1 || !v.within(w.process, h.Command) {
			continue
		}
		// Go's poller runs on any thread.
		if w.thread.ID != w.process.PID && (!w.Standing || listens(w.process) || v.waitsElsewhere(w.process)) {
			continue
		}
		// A parent that follows the output of a living child may have any number of other pipes.
		if w.direct() || !slices.Contains(v.wrappers, w.process) {
			f := found(envelope.KindPipe, w.process)
			f.Variant, f.HolderPID, f.HolderProgram = HeldOpen, holder.PID, text.OneLine(holder.Name)
			return f
		}
	}
	return nil
}

// pipeEnds gives, for each pipe, a process that may write to it and no longer descends from the command,
// and how many ends are held by those that still do.
func (v *view) pipeEnds() (leftovers map[string]*inspect.Process, ends map[string]int) {
	leftovers, ends = map[string]*inspect.Process{}, map[string]int{}
	for _, p := range v.all() {
		leftover := !v.within(p, v.history.Command)
		for _, file := range p.Files {
			switch {
			case file.Kind != inspect.FilePipe || file.Path == v.history.Stdin:
			case leftover && file.FD != 0:
				leftovers[file.Path] = p
			case !leftover && (file.FD != 0 || waitsVisibly(p, 0)):
				ends[file.Path]++
			}
		}
	}
	return leftovers, ends
}

// disk wants the same thread in that state twice, since every process passes through it.
func (v *view) disk() *Finding {
	var f *Finding
	pairs(v.history.before(50*time.Millisecond), v.Sample, func(before, p *inspect.Process) {
		if before == nil || before == p {
			return
		}
		if p.State == inspect.Disk && before.State == inspect.Disk ||
			slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
				was := threadByID(before, t.ID)
				return t.State == inspect.Disk && was != nil && was.State == inspect.Disk
			}) {
			f = found(envelope.KindDisk, p)
		}
	})
	return f
}
