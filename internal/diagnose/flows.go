package diagnose

import (
	"net/netip"
	"slices"
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// flow is what is known of the traffic on one connection.
type flow struct {
	sent, received uint64
	segments       uint32
	// movedAt is when bytes last moved, and moves how many samples have shown new bytes.
	movedAt time.Duration
	moves   int
	// pause is the longest silence after which bytes moved again.
	pause time.Duration
	// exchange is the size of a request with its answer if the latest traffic was polling, and otherwise 0.
	exchange uint64
}

// pollSize returns the size of each exchange if a connection's new traffic is a few small requests that
// were answered, with rests between them. Otherwise it is 0.
func (f flow) pollSize(s *inspect.Socket, accepted bool, span time.Duration) uint64 {
	const maxPerSecond, largest, inFlight = 25, 4 << 10, 40 * time.Millisecond
	requests := uint64(s.SegmentsOut - f.segments)
	switch unanswered := !accepted && awaitsReply(s); {
	case unanswered && s.SinceSend < inFlight:
		return f.exchange
	case unanswered, requests == 0, s.Received == f.received, float64(requests) > maxPerSecond*span.Seconds()+2:
		return 0
	}
	size := (s.Sent - f.sent + s.Received - f.received) / requests
	if size > largest {
		return 0
	}
	return size
}

// ownSockets tells the connections whose other end is in the tree too.
type ownSockets struct {
	unix map[uint64]bool
	tcp  map[netip.AddrPort]bool
}

func ownSocketsOf(s *Sample) ownSockets {
	own := ownSockets{map[uint64]bool{}, map[netip.AddrPort]bool{}}
	s.sockets(func(_ *inspect.Process, file *inspect.File) {
		if file.Socket.Protocol == inspect.Unix {
			own.unix[file.Socket.ID] = true
		} else {
			own.tcp[unmapped(file.Socket.Local)] = true
		}
	})
	return own
}

func (o ownSockets) holdPeerOf(s *inspect.Socket) bool {
	if s.Protocol == inspect.Unix {
		return s.PeerID != 0 && o.unix[s.PeerID]
	}
	return o.tcp[unmapped(s.Remote)]
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// moving reports whether the present silence is short for this connection.
func (f flow) moving(now time.Duration) bool {
	return f.moves >= 1 && now-f.movedAt < min(max(600*time.Millisecond, 2*f.pause+100*time.Millisecond), 5*time.Second)
}

// updateFlows reports whether any connection was made or carried work between two samples. It also returns
// how many bytes were sent as housekeeping: pings, and the same poll of the tree's own server over and over.
func (h *History) updateFlows(earlier, now *Sample) (traffic bool, housekeeping int64) {
	const largestPing = 32
	flows := make(map[uint64]flow, len(h.flows))
	own, ports, span := ownSocketsOf(now), Ports(now.Snapshot), now.At-earlier.At
	pairs(earlier, now, func(before, p *inspect.Process) {
		for i := range p.Files {
			file := &p.Files[i]
			s := file.Socket
			if s == nil || s.State != inspect.Connected ||
				s.Protocol == inspect.Unix && s.Peer == "" || isLookup(p, file) {
				continue
			}
			if _, shared := flows[s.ID]; shared && s.Counted {
				continue
			}
			f, known := h.flows[s.ID]
			// Wake-ups say too little of a channel between two members, whose work shows in other ways.
			fed := !s.Counted && (s.Protocol != inspect.Unix || !own.holdPeerOf(s)) && wokenBy(before, p, file.FD, span)
			moved, routine := fed || s.Counted && (s.Sent != f.sent || s.Received != f.received), false
			if moved && known {
				size := f.pollSize(s, slices.Contains(ports, int(s.Local.Port())), span)
				routine = size != 0 && size == f.exchange && (size <= largestPing || own.holdPeerOf(s))
				f.moves, f.pause, f.exchange = f.moves+1, max(f.pause, earlier.At-f.movedAt), size
			}
			if routine {
				housekeeping += int64(s.Sent - f.sent)
			}
			if moved || !known {
				f.sent, f.received, f.segments, f.movedAt = s.Sent, s.Received, s.SegmentsOut, now.At
				if s.Counted {
					f.movedAt -= min(s.SinceSend, s.SinceRecv)
				}
			}
			// Local helpers such as nscd are asked on every attempt, so only TCP counts as a new connection.
			traffic = traffic || moved && !routine || !known && s.Protocol == inspect.TCP
			if other, shared := flows[s.ID]; !shared || f.movedAt > other.movedAt {
				flows[s.ID] = f
			}
		}
	})
	h.flows = flows
	return traffic, housekeeping
}

// wokenBy stands in for byte counts where there are none: a thread that waits for a socket, and
// wakes more often than a timeout would explain, is being fed.
func wokenBy(before, p *inspect.Process, fd int, span time.Duration) bool {
	for i := range p.Threads {
		t := &p.Threads[i]
		was := threadByID(before, t.ID)
		if was == nil || !waitsFor(t, fd) || !waitsFor(was, fd) {
			continue
		}
		explained := uint64(0)
		if t.Timed && t.Timeout > 0 {
			explained = uint64(span/min(t.Timeout, max(was.Timeout, time.Millisecond))) + 1
		} else if t.Timed || len(t.Waits) > 1 {
			explained = uint64(5*span.Seconds()) + 1
		}
		if t.Wakeups-was.Wakeups > explained {
			return true
		}
	}
	return false
}

func waitsFor(t *inspect.Thread, fd int) bool {
	return slices.ContainsFunc(t.Waits, func(w inspect.Wait) bool { return w.FD == fd })
}

// waitedFor reports whether a thread waits for fd, or might for all that can be seen.
func waitedFor(p *inspect.Process, fd int) bool {
	return len(p.Threads) == 0 || slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
		return t.Call == inspect.CallHidden || waitsFor(&t, fd)
	})
}
