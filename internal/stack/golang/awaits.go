package golang

import (
	"cmp"
	"slices"
	"sync"

	"github.com/timebox/timebox/internal/stack"
)

// kin is the goroutines of a program with their descent. The two slices run in parallel.
type kin struct {
	all     []stack.Candidate
	members []member
	parents map[uint64]uint64
}

type member struct {
	id      uint64
	creator string
	// sends means that it is blocked sending to a channel, and drains that it receives until one is closed.
	sends, drains bool
}

// setAwaits lets a goroutine that only waits for news give way to those that should bring it. One that waits for
// a lock, or to send, is never merely idle. One that waits to receive may be, so it counts only if it was started
// by a goroutine that now waits for its group, and is not of a pool.
func (k kin) setAwaits() {
	// The holder of a lock may be at work outside, and a server's main function waits for no news.
	serves := slices.ContainsFunc(k.all, func(c stack.Candidate) bool { return c.Wait == stack.ForClient })
	if slices.ContainsFunc(k.all, func(c stack.Candidate) bool {
		return stack.HasOwn(c.Frames) && (c.Wait == stack.ForIO || c.Wait == stack.ForChild)
	}) {
		return
	}
	for i := range k.all {
		waiter := &k.all[i]
		test := cmp.Or(waiter.Test, waiter.StartedBy)
		if waiter.Wait != stack.Blocked || k.isStuck(i) || serves && test == "" {
			continue
		}
		isStuckKin := func(other int) bool {
			return k.isStuck(other) && k.all[other].Test == "" && cmp.Or(k.all[other].StartedBy, test) == test
		}
		anyStuck := sync.OnceValue(func() bool {
			for other := range k.all {
				if isStuckKin(other) {
					return true
				}
			}
			return false
		})
		waitsForGroup := waiter.CallsFunction("sync.(*WaitGroup).Wait")
		waiter.Awaits = func(other int) bool {
			if anyStuck() {
				return isStuckKin(other)
			}
			return waitsForGroup && k.all[other].Wait == stack.Blocked && k.descends(other, i) && !k.isOfPool(other, i)
		}
	}
}

func (k kin) isStuck(i int) bool {
	return k.all[i].Own && k.all[i].Wait == stack.Blocked && (k.all[i].TakesLock || k.members[i].sends)
}

// isOfPool reports whether a goroutine drains a channel, and has outlived the waiter's call that started it. The
// group may then count jobs, and not workers.
func (k kin) isOfPool(i, waiter int) bool {
	m := k.members[i]
	return m.drains && m.creator != "sync.(*WaitGroup).Go" && !hasFrame(k.all[waiter].Frames, m.creator)
}

// descends reports whether a goroutine was started by the ancestor, or by living ones that were.
func (k kin) descends(i, ancestor int) bool {
	id := k.members[i].id
	for range maxGenerations {
		if id = k.parents[id]; id == k.members[ancestor].id {
			return true
		}
	}
	return false
}
