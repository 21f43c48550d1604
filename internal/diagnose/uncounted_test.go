//go:build unix

package diagnose

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/timebox/timebox/envelope"
	pi "github.com/timebox/timebox/internal/sys/inspect"
)

// unseen is a process with an uncounted connection, in a place that leaves those channels uncounted.
func unseen(call pi.Call, channels pi.Channels, change func(i uint64, p *pi.Process)) func(int) Sample {
	return func(i int) Sample {
		connection := socket(pi.Socket{ID: 6})
		connection.Socket.Counted = false
		return sample("", with(process("wget", call, connection), func(p *pi.Process) {
			p.IO = &pi.IO{Uncounted: channels, NetworkBytes: 1}
			change(uint64(i), p)
		}))
	}
}

func TestUncountedTrafficIsRuledOutOnlyByEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		channels pi.Channels
		doubt    string
		change   func(i uint64, p *pi.Process)
	}{
		"it wakes while bytes arrive":  {pi.ThroughNetwork, "connection", func(i uint64, p *pi.Process) { p.Threads[0].Wakeups, p.IO.NetworkBytes = i, i }},
		"it wakes, and none do":        {pi.ThroughNetwork, "", func(i uint64, p *pi.Process) { p.Threads[0].Wakeups = i }},
		"it sleeps while bytes arrive": {pi.ThroughNetwork, "", func(i uint64, p *pi.Process) { p.IO.NetworkBytes = i }},
		"only arrivals show":           {pi.ThroughNetwork, "connection", func(i uint64, p *pi.Process) { p.IO.RunsUnseen, p.IO.NetworkBytes = true, i }},
		"nothing shows":                {pi.ThroughNetwork, "connection", func(_ uint64, p *pi.Process) { p.IO.RunsUnseen, p.IO.NetworkBytes = true, 0 }},
		"it reads a little":            {pi.ByReading, "file", func(i uint64, p *pi.Process) { p.IO.RunsUnseen, p.IO.ReadBytes = true, i }},
		"it reads nothing":             {pi.ByReading, "", func(_ uint64, p *pi.Process) { p.IO.RunsUnseen = true }},
		"it reaps":                     {pi.ThroughChildren, "children", func(i uint64, p *pi.Process) { p.ChildFaults = i }},
		"it does not reap":             {pi.ThroughChildren, "", func(_ uint64, p *pi.Process) { p.IO.RunsUnseen = true }},
	} {
		h := watch(unseen(pi.CallHidden, c.channels, c.change))
		doubt, active := h.StallDoubt(4*step), h.LastActive() == 8*step
		if active != (c.doubt != "") || active != (doubt != "") || !strings.Contains(doubt, c.doubt) {
			t.Errorf("%s: active is %v, and the doubt %q", name, active, doubt)
		}
	}
}

func TestAnUncountedDownloadIsNoWaitForAReply(t *testing.T) {
	for want, pace := range map[envelope.Kind]uint64{envelope.KindReply: 0, envelope.KindUnknown: 100} {
		f := watch(unseen(pi.CallRead, pi.ThroughNetwork, func(i uint64, p *pi.Process) {
			p.IO.RunsUnseen, p.IO.NetworkBytes = true, 1+i*pace
		})).Diagnose()
		if f.Kind != want {
			t.Errorf("at %d bytes a step: %s", pace, f.Clause("was"))
		}
	}
}

func TestAHiddenAddressIsLeftOut(t *testing.T) {
	handshake := socket(pi.Socket{ID: 1, State: pi.Connecting, Remote: netip.MustParseAddrPort("0.0.0.0:0")})
	f := watch(still("", process("curl", pi.CallHidden, handshake))).Diagnose()
	if f.Kind != envelope.KindConnect || f.Address != "" || f.Wording() != "connecting to an address that the system does not show" {
		t.Errorf("%+v: %s", f.Diagnosis, f.Wording())
	}
}

func TestAProxyIsKnownFromTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		entry, peer string
		received    uint64
		want        bool
	}{
		{"https_proxy=http://user:secret@localhost:3128", "127.0.0.1:3128", 0, true},
		{"ALL_PROXY=socks5h://[::1]", "[::1]:1080", 2, true},
		{"HTTP_PROXY=proxy.example:8080", "192.0.2.1:8080", 0, true},
		{"HTTP_PROXY=proxy.example:8080", "127.0.0.1:8080", 0, false},
		{"HTTP_PROXY=http://proxy.example", "192.0.2.1:80", 0, false},
		{"HTTP_PROXY=192.0.2.2:3128", "192.0.2.1:3128", 0, false},
		{"HTTP_PROXY=localhost:3128", "127.0.0.1:3128", 5000, false},
		{"NO_PROXY=localhost:3128", "127.0.0.1:3128", 0, false},
	} {
		h := History{Proxies: ProxiesIn([]string{c.entry})}
		if h.reachedOnlyProxy(&pi.Socket{Remote: netip.MustParseAddrPort(c.peer), Received: c.received}) != c.want {
			t.Errorf("%+v is not so", c)
		}
	}
}
