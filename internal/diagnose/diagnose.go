package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Finding is a diagnosis with the facts that its wording needs.
type Finding struct {
	envelope.Diagnosis
	// Lasted is how long the tree has been in this state, or 0 if that is unknown.
	Lasted time.Duration
	// Variant picks among the wordings of a kind.
	Variant Variant
	// Swallower is a program, such as tail, that holds the output back until its input ends.
	Swallower string
}

// Variant is a special case of a kind.
type Variant uint8

// The variants.
const (
	Plain Variant = iota
	// Midway is a reply that began and then fell silent, or a connection that is merely idle.
	Midway
	// NotTaking is a peer that does not read what is sent to it.
	NotTaking
	// Unopened is a FIFO whose other end nobody opens, and Unwritten a pipe to which nobody writes.
	Unopened
	Unwritten
	// Background is a process that was stopped for touching the terminal.
	Background
	// Interactive is a pager or an editor.
	Interactive
	// OwnLock is a lock whose holder is in the tree too.
	OwnLock
)

func found(kind envelope.Kind, p *inspect.Process) *Finding {
	f := &Finding{Diagnosis: envelope.Diagnosis{Kind: kind}}
	if p != nil {
		f.PID, f.Program = p.PID, text.OneLine(p.Name)
	}
	return f
}

// Unknown returns the finding that nothing is known, and why.
func Unknown(reason string) Finding {
	return Finding{Diagnosis: envelope.Diagnosis{Kind: envelope.KindUnknown, Reason: reason}}
}

// Diagnose says what the tree was doing at the last sample.
func (h *History) Diagnose() Finding {
	if len(h.samples) == 0 {
		return Unknown("there was no time to look")
	}
	f := h.findConnect()
	for _, rule := range []func() *Finding{h.findTransfer, h.findBusy, h.findWait, h.findLightWork, h.findNothing} {
		if f == nil {
			f = rule()
		}
	}
	if f.Kind == envelope.KindLock && slices.ContainsFunc(h.last().Processes, func(p inspect.Process) bool { return p.PID == f.HolderPID }) {
		f.Variant = OwnLock
	}
	f.Swallower = newView(h, h.last()).swallower()
	return *f
}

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

// findWait falls back on the samples just before, since a loop may be caught between two waits.
func (h *History) findWait() *Finding {
	for i := len(h.samples) - 1; i >= max(0, len(h.samples)-3) && h.last().At-h.samples[i].At < 1500*time.Millisecond; i-- {
		v := newView(h, &h.samples[i])
		f := v.firstFinding()
		switch {
		case f != nil && f.Kind == envelope.KindSleeping && h.findLightWork() != nil:
			return nil
		case f != nil:
			return f
		case !anyRunning(v.Sample) && !v.betweenChildren():
			return nil
		}
	}
	return nil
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
