package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file holds the rules for a tree that works, and the last resort.

func (h *History) findTransfer() *Finding {
	var f *Finding
	now := h.last()
	now.sockets(func(p *inspect.Process, file *inspect.File) {
		// One move just before the end may be no more than a request.
		flow := h.flows[file.Socket.ID]
		request := flow.moves == 1 && awaitsReply(file.Socket)
		if flow.moving(now.At) && !request && flow.exchange == 0 &&
			(f == nil || isRunning(p) || waitsVisibly(p, file.FD)) {
			f = found(envelope.KindTransferring, p)
			f.Address = file.Socket.Address()
		}
	})
	return f
}

func waitsVisibly(p *inspect.Process, fd int) bool {
	return slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool { return waitsFor(&t, fd) })
}

func (h *History) findBusy() *Finding {
	if h.cpuShare() < busyWork {
		return nil
	}
	// A program that was still starting a moment ago, and has come to rest since, is not busy.
	now, before := h.last(), h.before(0)
	if !anyRunning(now) && now.cpu()-before.cpu() < time.Duration(busyWork*float64(now.At-before.At)) {
		return nil
	}
	return found(envelope.KindBusy, h.busiest())
}

// findLightWork covers a tree that works between short waits.
func (h *History) findLightWork() *Finding {
	const steadily = 700 * time.Millisecond
	now, earlier := h.last(), h.before(steadily)
	if len(earlier.Processes) == 0 || h.cpuShare() == 0 ||
		float64(now.cpu()-earlier.cpu()) < 2*realWork*float64(now.At-earlier.At) {
		return nil
	}
	return found(envelope.KindBusy, h.busiest())
}

func (h *History) findNothing() *Finding {
	now := h.last()
	v := newView(h, now)
	f := found(envelope.KindUnknown, nil)
	if len(v.leaves) > 0 {
		f = found(envelope.KindUnknown, v.leaves[0])
	}
	switch {
	case now.Opaque() != "":
		f.Reason = now.Opaque()
	case len(now.Processes) == 0:
		f.Reason = "no process could be seen"
	case anyRunning(now), h.movedFiles:
		return found(envelope.KindBusy, h.busiest())
	case v.callsHidden():
		f.Reason = "the system does not show which call it waits in" + v.uncountedPeer(f.PID)
	default:
		f.Reason = "it waits in a way that timebox does not recognise"
	}
	return f
}

// describeWork adds a busy process's memory, and the signs that more time would not help it.
func (v *view) describeWork(f *Finding) {
	const fastGrowth = 32 << 20
	p := v.byPID[f.PID]
	if p == nil {
		return
	}
	f.MemoryBytes = p.Resident
	earlier := v.history.before(900 * time.Millisecond)
	// A suite of slow tests is in one call for a moment too, but it has printed something of late.
	silent := v.Silent >= min(v.At/3, 15*time.Second)
	// A heap that is collected grows in steps, but one that has stopped growing was only being filled.
	if v.growthSince(earlier, p) >= fastGrowth &&
		v.growthSince(v.history.before(450*time.Millisecond), p) >= fastGrowth/4 {
		f.Variant, f.Growth = Growing, v.growthSince(earlier, p)
	} else if f.Location != "" && !f.InCaller && silent && v.staysInTheSameCalls(p) {
		f.Variant = Looping
	}
}

// growthSince is in bytes a second, and 0 for a process that is newer than the sample.
func (v *view) growthSince(earlier *Sample, p *inspect.Process) int64 {
	before := earlier.process(p)
	if before == nil {
		return 0
	}
	return int64(float64(p.Resident-before.Resident) / (v.At - earlier.At).Seconds())
}

func (v *view) staysInTheSameCalls(p *inspect.Process) bool {
	ownCalls := func(threads []stack.Thread) (functions []string) {
		if len(threads) == 0 {
			return nil
		}
		for _, frame := range threads[v.threadFor(envelope.KindBusy, p, threads)].Frames {
			if frame.Own {
				functions = append(functions, frame.Function)
			}
		}
		return functions
	}
	first, later := ownCalls(v.threadsOf(p)), v.history.stacks.Later
	return len(later) > 0 &&
		!slices.ContainsFunc(later, func(dump *stack.Dump) bool { return !slices.Equal(ownCalls(dump.Threads), first) })
}
