package engine

import (
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// watcher samples the tree on a goroutine of its own, so that a slow sample never holds up the clock.
type watcher struct {
	run     *Run
	history diagnose.History
	// lastAt is when the latest sample began, and cost how long samples have been taking.
	lastAt time.Time
	cost   time.Duration
	// load is the part of that cost which was no wait for the CPU.
	load  time.Duration
	proof proofTries

	asked  chan question
	stop   chan struct{}
	fired  chan limit
	latest atomic.Pointer[observation]
	opaque atomic.Pointer[string]
	// stallDoubt and connectDoubt say what has kept that limit from firing, though it may have been due.
	stallDoubt, connectDoubt atomic.Pointer[string]
	// memoryKills is the cgroup's count of them soon after the start, if that is known.
	memoryKills atomic.Pointer[uint64]
}

func newWatcher(r *Run) *watcher {
	w := &watcher{
		run: r, lastAt: r.started, asked: make(chan question), stop: make(chan struct{}), fired: make(chan limit, 1),
	}
	w.history.Command = r.PID()
	go w.loop()
	return w
}

func (w *watcher) loop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	// A call that is over sooner is spared the cost.
	underWay := time.After(20 * time.Millisecond)
	for {
		at, planned := w.nextSample()
		if planned {
			timer.Reset(time.Until(at))
		} else {
			timer.Stop()
		}
		select {
		case <-w.stop:
			return
		case <-underWay:
			w.noteMemoryKills()
		case <-w.nextConnectionSample():
			w.sampleConnections()
		case <-w.nextProof():
			if w.tryProof() {
				w.fire(limit{code: envelope.Stalled, at: time.Now()})
				return
			}
		case q := <-w.asked:
			q.answer <- w.answer(q.patient)
		case <-timer.C:
			// The idle limit may have moved on since the timer was set.
			at, planned = w.nextSample()
			if planned && time.Until(at) <= 0 {
				w.sample(w.depth())
			}
		}
		fired, pending := w.ownLimit()
		if pending && !w.lastAt.Before(fired.at) {
			w.fire(fired)
			return
		}
	}
}

func (w *watcher) fire(fired limit) {
	w.latest.Store(w.diagnose())
	w.fired <- fired
}

func (w *watcher) noteMemoryKills() {
	count, known := inspect.MemoryKills()
	if known {
		w.memoryKills.Store(&count)
	}
}

func (w *watcher) sampleConnections() { w.history.AddConnections(w.take(inspect.Activity)) }

// take dates a sample by its end, since what it shows may be as late as that. A limit fires only on a sample
// that began after it was due, so a slow one can make it late, but never early.
func (w *watcher) take(depth inspect.Depth) (s diagnose.Sample) {
	s.Snapshot, s.ReapedCPU = w.run.tree.Snapshot(depth)
	s.At = time.Since(w.run.started)
	return s
}

func (w *watcher) sample(depth inspect.Depth) {
	r := w.run
	if w.lastAt.Equal(r.started) {
		w.history.Proxies = diagnose.ProxiesIn(r.spec.Program(r.host.Env).Env)
		if r.sharesStdin() {
			w.history.Stdin = inspect.Identify(int(r.host.Stdin))
		}
	}
	w.lastAt = time.Now()
	spent := startMeter()
	s := w.take(depth)
	r.output.describe(&s)
	w.history.Add(s)
	if why := s.Opaque(); why != "" {
		w.opaque.Store(&why)
	}
	if why := w.history.StallDoubt(r.spec.StallTimeout); why != "" {
		w.stallDoubt.Store(&why)
	}
	if why := w.history.ConnectDoubt(); why != "" {
		w.connectDoubt.Store(&why)
	}
	w.cost, w.load = max(time.Since(w.lastAt), w.cost/2), max(spent(), w.load/2)
	if depth == inspect.Deep && !isClosed(w.stop) {
		w.latest.Store(w.diagnose())
	}
}

// startMeter returns a function that says how much of a core has been used since. The clock alone would count a wait
// for the CPU, and the CPU time a host's other work.
func startMeter() func() time.Duration {
	began := time.Now()
	before, known := inspect.OwnCPU()
	return func() time.Duration {
		if after, _ := inspect.OwnCPU(); known {
			return min(time.Since(began), after-before)
		}
		return time.Since(began)
	}
}
