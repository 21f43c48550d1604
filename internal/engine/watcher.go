package engine

import (
	"context"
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
	looks looks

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

// observation is the result of a deep sample.
type observation struct {
	finding diagnose.Finding
	// history is what the finding was made from.
	history *diagnose.History
	ports   []int
	at      time.Time
	cost    time.Duration
}

// withCalls adds the calls that show only if each thread is stopped, for a tree that is about to be ended.
// It leaves half of the time for the stacks.
func (o *observation) withCalls(ctx context.Context, until time.Time) *observation {
	ctx, cancel := context.WithTimeout(ctx, time.Until(until)/2)
	defer cancel()
	snapshot, revealed := inspect.RevealCalls(ctx, o.history.Latest())
	if !revealed {
		return o
	}
	better := *o
	better.history = o.history.WithLatest(snapshot)
	better.finding = better.history.Diagnose()
	return &better
}

type question struct {
	// patient allows the time that it takes to tell work from waiting without earlier samples.
	patient bool
	answer  chan *observation
}

func newWatcher(r *Run) *watcher {
	w := &watcher{run: r, lastAt: r.started, asked: make(chan question), stop: make(chan struct{}), fired: make(chan limit, 1)}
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
		case <-w.nextLook():
			if w.look() {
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

// nextConnectionSample fires often in the last part of the stall limit, where a loop of brief requests would
// otherwise pass between the samples. It is nil at other times.
func (w *watcher) nextConnectionSample() <-chan time.Time {
	own, pending := w.ownLimit()
	if !pending || own.code != envelope.Stalled || time.Until(own.at) > min(own.length*3/4, 3*time.Second) {
		return nil
	}
	return time.After(max(5*time.Millisecond, 10*w.cost))
}

func (w *watcher) sampleConnections() { w.history.AddConnections(w.take(inspect.Activity)) }

// take dates a sample by its end, since what it shows may be as late as that. A limit fires only on a sample
// that began after it was due, so a slow one can make it late, but never early.
func (w *watcher) take(depth inspect.Depth) (s diagnose.Sample) {
	s.Snapshot, s.ReapedCPU = w.run.tree.Snapshot(depth)
	s.At = time.Since(w.run.started)
	return s
}

// period is the time between routine samples, or 0 for none.
func (w *watcher) period() time.Duration {
	// Sampling takes at most this share of a core, unless a limit needs more.
	const share = 500
	period := max(time.Second, share*w.load)
	needed := !w.run.spec.Mode.IsJob()
	for _, d := range []time.Duration{w.run.spec.ConnectTimeout, w.run.spec.StallTimeout} {
		if d > 0 {
			period, needed = min(period, max(d/5, 50*time.Millisecond, min(d/2, 20*w.cost))), true
		}
	}
	if !needed {
		return 0
	}
	return period
}

// nextSample plans the routine samples, one for each limit of our own, and a few before the
// clock's next limit so that the diagnosis is ready when that falls.
func (w *watcher) nextSample() (next time.Time, ok bool) {
	consider := func(at time.Time) {
		if at.After(w.lastAt) && (!ok || at.Before(next)) {
			next, ok = at, true
		}
	}
	if period := w.period(); period > 0 {
		consider(w.lastAt.Add(period + w.cost))
		consider(w.run.started.Add(150 * time.Millisecond)) // Most connects begin at once, and this dates them.
	}
	if own, pending := w.ownLimit(); pending {
		consider(own.at)
	}
	if due, pending := w.run.nextLimit(); pending {
		final := due.at.Add(-2*w.cost - 4*time.Millisecond)
		consider(final)
		for _, ahead := range []time.Duration{1000, 500, 230, 110} {
			if at := final.Add(-ahead * time.Millisecond); ahead*time.Millisecond > w.cost && at.Sub(w.lastAt) > 30*time.Millisecond {
				consider(at)
			}
		}
		if !ok && due.code == envelope.IdleTimeout {
			// Output may yet move the limit, and nothing else would wake us.
			consider(w.lastAt.Add(due.length / 2))
		}
	}
	return next, ok
}

// ownLimit returns the earlier of the limits that only sampling can see.
func (w *watcher) ownLimit() (earliest limit, ok bool) {
	spec, started := &w.run.spec, w.run.started
	if spec.StallTimeout > 0 {
		earliest, ok = limit{envelope.Stalled, spec.StallTimeout, started.Add(w.history.LastActive() + spec.StallTimeout)}, true
	}
	if since, connecting := w.history.Connecting(); connecting && spec.ConnectTimeout > 0 {
		if at := started.Add(since + spec.ConnectTimeout); !ok || !at.After(earliest.at) {
			earliest, ok = limit{envelope.ConnectTimeout, spec.ConnectTimeout, at}, true
		}
	}
	return earliest, ok
}

func (w *watcher) depth() inspect.Depth {
	soon := time.Now().Add(300*time.Millisecond + 4*w.cost)
	if due, ok := w.run.nextLimit(); ok && due.at.Before(soon) {
		return inspect.Deep
	}
	if own, ok := w.ownLimit(); ok && time.Until(own.at) <= 0 {
		return inspect.Deep
	}
	return inspect.Activity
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

func (w *watcher) diagnose() *observation {
	return &observation{finding: w.history.Diagnose(), history: w.history.Clone(), ports: w.history.Ports(), at: time.Now(), cost: w.cost}
}

func (w *watcher) answer(patient bool) *observation {
	const step = 110 * time.Millisecond
	if now := time.Since(w.run.started); patient && !w.history.HasSampleBetween(now-1500*time.Millisecond, now-step) {
		for range 2 {
			w.sample(inspect.Activity)
			time.Sleep(step)
		}
	}
	w.sample(inspect.Deep)
	return w.latest.Load()
}

// observe returns an observation no older than fresh if it can get one within timeout,
// else the latest if that is still of use, else nil.
func (w *watcher) observe(fresh, timeout time.Duration) *observation {
	latest := w.latest.Load()
	if latest != nil && time.Since(latest.at) <= fresh+2*latest.cost {
		return latest
	}
	q := question{patient: timeout > 300*time.Millisecond, answer: make(chan *observation, 1)}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for asked := w.asked; ; {
		select {
		case asked <- q:
			asked = nil
			continue
		case answer := <-q.answer:
			return answer
		case <-timer.C:
		case <-w.stop:
		}
		latest = w.latest.Load()
		if latest != nil && time.Since(latest.at) < 2*time.Second+4*latest.cost {
			return latest
		}
		return nil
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
