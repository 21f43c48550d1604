package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// This file is for a system that leaves some traffic uncounted or shows few waits, as macOS and gVisor do.
// There a limit must not take what cannot be seen for a stall. It is for the back end to say what that is.

// uncountedTraffic is traffic that may have taken place unseen.
type uncountedTraffic struct {
	at       time.Duration
	channels inspect.Channels
	// networkAt is when it may last have been on a connection.
	networkAt time.Duration
	// besideConnect means that there was some, at least once, while a handshake went unanswered.
	besideConnect bool
}

// uncountedChannels returns the channels through which data may have gone between two samples.
func uncountedChannels(earlier, now *Sample) (channels inspect.Channels) {
	lostChild := map[int]bool{}
	pairs(now, earlier, func(later, p *inspect.Process) { lostChild[p.Parent] = lostChild[p.Parent] || later == nil })
	pairs(earlier, now, func(before, p *inspect.Process) {
		if before == nil || before.IO == nil || p.IO == nil {
			return
		}
		used := before.IO.Uncounted | p.IO.Uncounted
		if used == 0 || !mayHaveRun(before, p) {
			return
		}
		if before.ChildFaults == p.ChildFaults && !lostChild[p.PID] {
			used &^= inspect.ThroughChildren
		}
		if before.IO.ReadBytes == p.IO.ReadBytes {
			used &^= inspect.ByReading
		}
		if before.IO.NetworkBytes == p.IO.NetworkBytes && p.IO.NetworkBytes != 0 {
			used &^= inspect.ThroughNetwork
		}
		channels |= used
	})
	return channels
}

// mayHaveRun is false only if the system shows that a process has not run at all.
func mayHaveRun(before, p *inspect.Process) bool {
	return p.IO.RunsUnseen || before.CPU != p.CPU || before.ChildFaults != p.ChildFaults ||
		!slices.EqualFunc(before.Threads, p.Threads, func(was, t inspect.Thread) bool {
			return was.Wakeups == t.Wakeups
		})
}

// StallDoubt says why a tree that has shown no work within the limit does not count as stalled, or returns "".
func (h *History) StallDoubt(limit time.Duration) string {
	switch {
	case h.uncounted.at <= h.lastActive || h.last().At-h.lastActive < limit:
		return ""
	case h.uncounted.channels&inspect.ThroughNetwork != 0:
		return uncountedConnection
	case h.uncounted.channels&inspect.ThroughPipes != 0:
		return "the system does not count what passes through a pipe or a Unix socket"
	case h.uncounted.channels&(inspect.ThroughFiles|inspect.ByReading) != 0:
		return "the system does not show progress through a file"
	}
	return "the system does not show what the children that have ended did"
}

// ConnectDoubt says why a tree with an unanswered handshake may have been doing other work, or returns "".
func (h *History) ConnectDoubt() string {
	if h.uncounted.besideConnect {
		return uncountedConnection
	}
	return ""
}

const uncountedConnection = "the system does not count what passes over a connection"

// mayBeTransferring reports whether a process that waits for a connection may have been fed a moment ago, for all
// that can be seen of it.
func (v *view) mayBeTransferring(p *inspect.Process) bool {
	const moment = 600 * time.Millisecond
	at := v.history.uncounted.networkAt
	return p.IO != nil && p.IO.RunsUnseen && p.IO.Uncounted&inspect.ThroughNetwork != 0 &&
		(at != 0 && v.At-at < moment || len(v.history.samples) == 1)
}

// waitsUnseen is true of a process at rest whose wait such a system does not show.
func waitsUnseen(p *inspect.Process) bool {
	return p != nil && p.IO != nil && hasCall(p, inspect.CallHidden) && !isRunning(p)
}

// unseenDialogue is for a pager or an editor that has a terminal open, and for a prompt for a password.
func (v *view) unseenDialogue() *Finding {
	for _, p := range v.leaves {
		switch {
		case !waitsUnseen(p) ||
			!slices.ContainsFunc(p.Files, func(f inspect.File) bool { return f.Kind == inspect.FileTerminal }):
		case isPagerOrEditor(p.Name):
			f := found(envelope.KindTerminal, p)
			f.Variant = Interactive
			return f
		case v.asksForSecret():
			return v.withPrompt(envelope.KindTerminal, p)
		}
	}
	return nil
}

// unseenQuestion covers a read of a terminal or a socket, and an event loop. It takes a plain question,
// since an unfinished line that ends in a colon may as well announce work.
func (v *view) unseenQuestion() *Finding {
	if !text.ContainsAny(strings.ToLower(v.Pending), "?", "y/n") && !v.asksForSecret() {
		return nil
	}
	for _, p := range v.leaves {
		if in := p.File(0); waitsUnseen(p) && in != nil && v.isStdin(in) {
			return v.withPrompt(envelope.KindStdin, p)
		}
	}
	return nil
}

// uncountedPeer names, as the end of a sentence, a connection for which the process may be waiting.
func (v *view) uncountedPeer(pid int) string {
	p := v.byPID[pid]
	if !waitsUnseen(p) {
		return ""
	}
	for i := range p.Files {
		if file := &p.Files[i]; v.isClientEnd(file) && file.Socket.Protocol == inspect.TCP {
			return "; it is connected to " + file.Socket.Address()
		}
	}
	return ""
}
