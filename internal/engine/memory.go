package engine

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// memoryUse is what a tree holds at one moment.
type memoryUse struct {
	// It is certain to hold total, and may hold up to most.
	total, most int64
	hog         diagnose.Hog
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
			if use.most > bound {
				use = r.measureMemory(inspect.OwnMemory)
			}
		}
		if use.total > bound {
			return use, true
		}
		if use.most > bound {
			r.memoryDoubt.Store(new("its processes may hold " + units.RoughSize(use.most) +
				", but the system hides how much of that they share"))
		}
		untilBound := time.Duration((bound-use.most)/bytesPerMillisecond) * time.Millisecond
		select {
		case <-r.done:
			return use, false
		case <-time.After(max(min(untilBound, latest), soonest, 4*time.Since(began))):
		}
	}
}

func (r *Run) measureMemory(measure func([]inspect.Process) []inspect.Footprint) (use memoryUse) {
	members, err := r.tree.Members()
	if err != nil {
		r.memoryDoubt.Store(new(err.Error()))
	}
	footprints := measure(members)
	for i, footprint := range footprints {
		if footprint.Hidden {
			r.memoryDoubt.Store(new("the system hides the memory of " + text.OneLine(members[i].Name)))
		}
		if footprint.Total() > use.hog.Bytes {
			use.hog = diagnose.Hog{Process: members[i], Bytes: footprint.Total()}
		}
		use.most += footprint.Total()
	}
	use.total = certainMemory(members, footprints)
	return use
}

// certainMemory is the least that the processes can be holding together. members has parents first.
func certainMemory(members []inspect.Process, footprints []inspect.Footprint) int64 {
	// A family is a program with its forks. Its members may share any of their private pages, and others none.
	type family struct{ shares, largest int64 }
	var families []*family
	familyOf := make(map[int]*family, len(members))
	var shares, largest, ofFamilies int64
	for i, p := range members {
		f, footprint := familyOf[p.Parent], footprints[i]
		shares, largest = shares+footprint.Share, max(largest, footprint.Total())
		if !p.Forked {
			f = &family{}
			families = append(families, f)
		}
		if f != nil { // An orphaned fork may belong to any.
			familyOf[p.PID] = f
			f.shares, f.largest = f.shares+footprint.Share, max(f.largest, footprint.Inherited)
		}
	}
	for _, f := range families {
		ofFamilies += max(f.shares, f.largest)
	}
	return max(shares, largest, ofFamilies)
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
