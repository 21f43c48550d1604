package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// flow is what is known of the traffic on one connection.
type flow struct {
	bytes uint64
	// movedAt is when bytes last moved, and moves how many samples have shown new bytes.
	movedAt time.Duration
	moves   int
	// pause is the longest silence after which bytes moved again.
	pause time.Duration
}

// moving reports whether the present silence is short for this connection.
func (f flow) moving(now time.Duration) bool {
	return f.moves >= 1 && now-f.movedAt < min(max(600*time.Millisecond, 2*f.pause+100*time.Millisecond), 5*time.Second)
}

// updateFlows reports whether any connection was made or carried bytes between two samples.
func (h *History) updateFlows(earlier, now *Sample) (traffic bool) {
	flows := make(map[uint64]flow, len(h.flows))
	pairs(earlier, now, func(before, p *inspect.Process) {
		for i := range p.Files {
			file := &p.Files[i]
			s := file.Socket
			if s == nil || s.State != inspect.Connected || s.Protocol == inspect.Unix && s.Peer == "" || isLookup(p, file) {
				continue
			}
			if _, shared := flows[s.ID]; shared && s.Counted {
				continue
			}
			f, known := h.flows[s.ID]
			moved := s.Counted && s.Sent+s.Received != f.bytes || !s.Counted && wokenBy(before, p, file.FD, now.At-earlier.At)
			if moved && known {
				f.moves++
				f.pause = max(f.pause, earlier.At-f.movedAt)
			}
			if moved || !known {
				f.bytes, f.movedAt = s.Sent+s.Received, now.At
				if s.Counted {
					f.movedAt -= min(s.SinceSend, s.SinceRecv)
				}
			}
			// Local helpers such as nscd are asked on every attempt, so only TCP counts as a new connection.
			traffic = traffic || moved || !known && s.Protocol == inspect.TCP
			if other, shared := flows[s.ID]; !shared || f.movedAt > other.movedAt {
				flows[s.ID] = f
			}
		}
	})
	h.flows = flows
	return traffic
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
