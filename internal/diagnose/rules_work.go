package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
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
		if flow.moving(now.At) && !request && (f == nil || isRunning(p) || waitsVisibly(p, file.FD)) {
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
	if now := h.last(); !anyRunning(now) && now.cpu()-h.before(0).cpu() < time.Duration(busyWork*float64(now.At-h.before(0).At)) {
		return nil
	}
	return found(envelope.KindBusy, h.busiest())
}

// findLightWork covers a tree that works between short waits.
func (h *History) findLightWork() *Finding {
	const steadily = 700 * time.Millisecond
	now, earlier := h.last(), h.before(steadily)
	if len(earlier.Processes) == 0 || h.cpuShare() == 0 || float64(now.cpu()-earlier.cpu()) < 2*realWork*float64(now.At-earlier.At) {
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
		f.Reason = "the system does not show which call it waits in"
	default:
		f.Reason = "it waits in a way that timebox does not recognise"
	}
	return f
}
