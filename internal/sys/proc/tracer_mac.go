//go:build darwin || standin

package proc

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/xnu"
)

// tracer lists a tree whenever one of its members forks or ends. That finds a child that leaves the
// group while its parent still links it to the tree, and tells when the last member is gone.
type tracer struct {
	tree *Tree
	// events is nil if the system refuses a kqueue. The tree is then polled.
	events *xnu.Events
	// watched has the start times of the members that events will tell of.
	watched map[int]uint64
	// idleAt is when the looks so far will have taken no more than their share of the time.
	idleAt time.Time
	// sighted fires when anyone's list has had a member in it.
	sighted notifier
	// waiting is set while every member is proved and watched, and no event has come since the last list.
	waiting atomic.Bool

	once          sync.Once
	stopped, done chan struct{}
}

func (t *Tree) startTracing() {
	command, _ := inspect.Get(t.root)
	t.known.young = []inspect.Process{command}
	t.tracer = &tracer{
		tree: t, watched: map[int]uint64{}, sighted: make(notifier, 1),
		stopped: make(chan struct{}), done: make(chan struct{}),
	}
	t.tracer.events, _ = xnu.System().OpenEvents()
	go t.tracer.run()
}

func (t *tracer) run() {
	defer close(t.done)
	const soonest, latest = time.Millisecond, 200 * time.Millisecond
	for pause, living := soonest, 0; ; {
		began := time.Now()
		members, err := t.tree.Members()
		if err != nil || len(members) < living || len(members) == 0 {
			t.tree.changed.notify()
		}
		living = len(members)
		fresh, missed := t.watch(members)
		rest := t.rest(time.Since(began))
		switch {
		case fresh:
			// One of them may have forked before it was watched.
		case missed || err != nil || t.events == nil:
			rest, pause = max(rest, pause), min(2*pause, latest)
		default:
			t.await(members)
			rest, pause = rest-time.Since(began), soonest
		}
		select {
		case <-t.stopped:
			return
		case <-time.After(rest):
		}
	}
}

// watch reports whether it has added a member, and whether there is one that no event will tell of.
func (t *tracer) watch(members []inspect.Process) (fresh, missed bool) {
	for _, p := range members {
		if t.watched[p.PID] == p.Start {
			continue
		}
		err := errors.ErrUnsupported
		if t.events != nil {
			err = t.events.Watch(p.PID)
		}
		if err == nil {
			t.watched[p.PID], fresh = p.Start, true
		} else {
			missed = true
		}
	}
	return fresh, missed
}

// listed must be told of every list of members.
func (t *tracer) listed(members []inspect.Process) {
	if t != nil && len(members) > 0 {
		t.sighted.notify()
	}
}

// await returns when the members may have changed.
func (t *tracer) await(members []inspect.Process) {
	if len(members) == 0 {
		// No event would tell of one that this list has missed, but whoever waits for it has seen it.
		select {
		case <-t.sighted:
		case <-t.stopped:
		}
		return
	}
	defer sys.BeforeBlocking().Stop()
	t.waiting.Store(!slices.ContainsFunc(members, func(p inspect.Process) bool { return p.Unproved }))
	exited, err := t.events.Await()
	t.waiting.Store(false)
	for _, pid := range exited {
		delete(t.watched, pid)
	}
	if err != nil {
		time.Sleep(killPoll)
	}
}

// awaitsFork reports that no member has a child that the last list lacks, unless it was forked this instant.
// The tracer then lists again by itself.
func (t *tracer) awaitsFork() bool { return t != nil && t.waiting.Load() }

// rest returns how long to pause after a look of that cost. A burst of looks is free, since a daemon
// forks twice in quick succession, but a build that forks all the time gets a small share of a core.
func (t *tracer) rest(cost time.Duration) time.Duration {
	const share, burst, longest = 25, time.Second, 250 * time.Millisecond
	if time.Until(t.idleAt) < 0 {
		t.idleAt = time.Now()
	}
	t.idleAt = t.idleAt.Add(min(share*cost, max(longest, 4*cost)))
	return time.Until(t.idleAt) - burst
}

func (t *tracer) stop() {
	if t == nil {
		return
	}
	t.once.Do(func() {
		close(t.stopped)
		if t.events != nil {
			t.events.Interrupt()
			go func() {
				<-t.done
				t.events.Close()
			}()
		}
	})
}
