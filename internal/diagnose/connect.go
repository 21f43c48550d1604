package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// attempt is a TCP handshake or a DNS query that has had no answer.
type attempt struct {
	process *inspect.Process
	socket  *inspect.Socket
}

func isLookup(p *inspect.Process, file *inspect.File) bool {
	switch s := file.Socket; s.Protocol {
	case inspect.UDP:
		return s.Remote.Port() == 53 || slices.Contains([]string{"dig", "host", "nslookup", "drill", "kdig"}, p.Name)
	case inspect.Unix:
		return strings.HasSuffix(s.Peer, "io.systemd.Resolve")
	}
	return false
}

func attemptsIn(s *Sample) []attempt {
	var attempts []attempt
	s.sockets(func(p *inspect.Process, file *inspect.File) {
		// A server's resolver may keep an idle socket in its event loop.
		lookup := isLookup(p, file) && waitedFor(p, file.FD) && len(p.ListeningPorts()) == 0
		if p.State != inspect.Stopped && (lookup || file.Socket.State == inspect.Connecting) {
			attempts = append(attempts, attempt{p, file.Socket})
		}
	})
	return attempts
}

// longestBackoff is the most that a pause between two attempts adds to the phase.
const longestBackoff = 2 * time.Second

// connectPhase follows how long a tree has done nothing but try to connect.
type connectPhase struct {
	attempts []attempt
	// active stays true between attempts, until the tree does something else.
	active      bool
	since       time.Duration
	lastAttempt time.Duration
	// interruptions counts the samples that showed other work beside the present attempt.
	interruptions int
}

func (c *connectPhase) update(previous, now *Sample, change activity) {
	attempts := attemptsIn(now)
	earlier := make(map[uint64]bool, len(c.attempts))
	for _, a := range c.attempts {
		earlier[a.socket.ID] = true
	}
	ongoing := slices.ContainsFunc(attempts, func(a attempt) bool { return earlier[a.socket.ID] })
	worked := change.network || change.lines || change.cpu >= realWork
	if c.active && !ongoing {
		// Giving up one attempt and starting the next takes a complaint and some CPU.
		worked = change.network || change.cpu >= heavyWork || change.lines && !complains(previous, now)
	}
	switch {
	case !ongoing:
		c.interruptions = 0
	case worked:
		c.interruptions++
	}
	if worked {
		c.active = false
	}
	if len(attempts) > 0 {
		if !c.active {
			c.active, c.since = true, now.At
		} else if len(c.attempts) == 0 {
			c.since += max(0, now.At-c.lastAttempt-longestBackoff)
		}
		c.lastAttempt = now.At
	}
	c.attempts = attempts
}

// complains reports whether the new output is a few lines that speak of a failed attempt.
func complains(previous, now *Sample) bool {
	fresh := int(min(now.Bytes-previous.Bytes+int64(len(previous.Pending)), int64(len(now.Recent))))
	said := strings.ToLower(now.Recent[len(now.Recent)-fresh:])
	return strings.Count(said, "\n") <= 8 && text.ContainsAny(said,
		"timed out", "timeout", "timedout", "retry", "trying",
		"connect", "unreachable", "resolve", "attempt", "% total")
}

// Connecting returns when the connect phase began, if the tree is in it.
func (h *History) Connecting() (since time.Duration, ok bool) {
	return h.connect.since, len(h.connect.attempts) > 0
}

func (h *History) findHandshake() *Finding { return h.findAttempt(envelope.KindConnect, true) }
func (h *History) findLookup() *Finding    { return h.findAttempt(envelope.KindDNS, false) }

func (h *History) findAttempt(kind envelope.Kind, overTCP bool) *Finding {
	since, ok := h.Connecting()
	if !ok {
		return nil
	}
	lasted := h.last().At - since
	firstLook := len(h.samples) == 1 && !anyRunning(h.last())
	// Work that comes in bursts beside a dead connect leaves short gaps, which are no phase.
	if lasted == 0 && !firstLook || h.connect.interruptions > 1 && lasted < 2*time.Second {
		return nil
	}
	// A child that inherited the socket holds it too, but does not wait for it.
	chosen := h.connect.attempts[0]
	if overTCP != (chosen.socket.Protocol == inspect.TCP) {
		return nil
	}
	f := found(kind, chosen.process)
	f.Address, f.Lasted = chosen.socket.Address(), lasted
	return f
}
