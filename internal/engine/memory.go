package engine

import (
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// memoryUse is what a tree holds at one moment.
type memoryUse struct {
	total int64
	hog   diagnose.Hog
}

// watchMemory ends a tree that holds more than the spec allows. If that goes on growing during its
// grace, it gets KILL at once.
func (r *Run) watchMemory() {
	over, exceeded := r.awaitMemory(r.spec.MaxMemory)
	if !exceeded {
		return
	}
	r.request(func() {
		r.hog = over.hog
		r.limitFired(limit{code: envelope.MemoryLimit, at: time.Now()})
	})
	for exceeded {
		_, exceeded = r.awaitMemory(over.total + over.total/2)
		r.request(func() {
			if r.state == terminating {
				r.killAt, r.wake = time.Now(), time.Now()
			}
		})
		time.Sleep(pollTime)
	}
}

// awaitMemory returns once the tree holds more than bound, or reports false when the run is over.
func (r *Run) awaitMemory(bound int64) (memoryUse, bool) {
	// The nearer the tree is to the bound, the sooner an allocator of this speed could be past it.
	const bytesPerMillisecond, soonest, latest = 4 << 20, 10 * time.Millisecond, 250 * time.Millisecond
	for {
		began := time.Now()
		use := r.measureMemory(inspect.ResidentMemory)
		// Processes that fork or exit while they are read may be counted twice, so an excess is confirmed.
		for range 2 {
			if use.total > bound {
				use = r.measureMemory(inspect.OwnMemory)
			}
		}
		if use.total > bound {
			return use, true
		}
		untilBound := time.Duration((bound-use.total)/bytesPerMillisecond) * time.Millisecond
		select {
		case <-r.done:
			return use, false
		case <-time.After(max(min(untilBound, latest), soonest, 4*time.Since(began))):
		}
	}
}

func (r *Run) measureMemory(measure func([]inspect.Process) []int64) (use memoryUse) {
	members, err := r.tree.Members()
	if err != nil {
		r.watcher.opaque.Store(new(err.Error()))
	}
	if len(members) == 0 {
		return use
	}
	sizes := measure(members)
	for i, size := range sizes {
		if size == inspect.UnknownSize {
			r.watcher.opaque.Store(new("the system hides the memory of " + text.OneLine(members[i].Name)))
			continue
		}
		use.total += size
	}
	largest := slices.Index(sizes, slices.Max(sizes))
	use.hog = diagnose.Hog{Process: members[largest], Bytes: sizes[largest]}
	return use
}

// blaming returns the observation, which may be nil, with the hog as its finding.
func (o *observation) blaming(hog diagnose.Hog) *observation {
	if o == nil {
		return &observation{finding: *hog.Finding()}
	}
	blamed := *o
	blamed.history = o.history.Clone()
	blamed.history.Hog = &hog
	blamed.finding = *hog.Finding()
	return &blamed
}
