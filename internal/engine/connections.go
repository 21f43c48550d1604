package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// connections is what has been seen of a tree's connections. A limit in the connect phase tells the caller
// that no request can have arrived, and that must hold until the tree is gone.
type connections struct {
	// ever means that one was open at some time. It is known only under Spec.WatchConnections.
	ever atomic.Bool
	// These are set as the first signal and KILL are sent.
	signalledAt atomic.Pointer[time.Time]
	killed      atomic.Bool
	// opened means that one came about after the limit, lingered that a handshake went on well after the
	// first signal, and changed that the handshakes were not the same ones until KILL.
	opened, lingered, changed atomic.Bool
}

// lingerTime is far more than a process needs to die of a signal.
const lingerTime = 100 * time.Millisecond

// watchSockets passes look the tree's TCP and UDP sockets, very often, until that returns false or the run is over.
func (r *Run) watchSockets(look func(began time.Time, sockets []*inspect.Socket) bool) {
	// A look is slow in a large tree, in a sandbox or on a loaded machine, where requests are no slower.
	const minPause, maxPause = 5 * time.Millisecond, 20 * time.Millisecond
	for {
		began := time.Now()
		snapshot, _ := r.tree.Snapshot(inspect.Activity)
		if !look(began, socketsIn(snapshot)) {
			return
		}
		select {
		case <-r.done:
			return
		case <-time.After(min(max(minPause, 10*time.Since(began)), maxPause)):
		}
	}
}

func socketsIn(snapshot inspect.Snapshot) (sockets []*inspect.Socket) {
	for _, p := range snapshot.Processes {
		for _, file := range p.Files {
			if s := file.Socket; s != nil && s.Protocol != inspect.Unix && s.State != inspect.Listening {
				sockets = append(sockets, s)
			}
		}
	}
	return sockets
}

func isOpen(s *inspect.Socket) bool { return s.Protocol == inspect.TCP && s.State == inspect.Connected }

func (r *Run) watchForAnyConnection() {
	r.watchSockets(func(_ time.Time, sockets []*inspect.Socket) bool {
		r.connections.ever.Store(slices.ContainsFunc(sockets, isOpen))
		return !r.connections.ever.Load()
	})
}

// watchHandshakes follows a tree from a limit that fell while it was connecting to the address.
func (r *Run) watchHandshakes(atLimit inspect.Snapshot, address string) {
	c := &r.connections
	var known, waiting []uint64
	for _, s := range socketsIn(atLimit) {
		if isOpen(s) && s.Address() != address {
			known = append(known, s.ID)
		}
	}
	first := true
	r.watchSockets(func(began time.Time, sockets []*inspect.Socket) bool {
		var stillWaiting []uint64
		for _, s := range sockets {
			switch {
			case !isOpen(s):
				stillWaiting = append(stillWaiting, s.ID)
			case !slices.Contains(known, s.ID):
				c.opened.Store(true)
			}
		}
		if c.killed.Load() {
			return false
		}
		if at := c.signalledAt.Load(); at != nil && began.Sub(*at) > lingerTime && len(stillWaiting) > 0 {
			c.lingered.Store(true)
		}
		if !first && !slices.Equal(stillWaiting, waiting) {
			c.changed.Store(true)
		}
		first, waiting = false, stillWaiting
		return !c.opened.Load()
	})
}

// mayHaveConnected reports whether a tree that was connecting at its limit may have got through since.
// A whole request can pass between two looks, so a client that went on and then ended by itself may have.
func (r *Run) mayHaveConnected() bool {
	c := &r.connections
	exit, ended := r.tree.Exit()
	diedOfSignal := exit.Signal == r.sent || exit.Code == exitcodes.ForSignal(int(r.sent))
	switch {
	case c.opened.Load(), ended && exit == sys.Exit{}:
		return true
	case !c.lingered.Load(), diedOfSignal && r.finding.PID == r.PID():
		return false
	}
	return !c.killed.Load() || c.changed.Load()
}
