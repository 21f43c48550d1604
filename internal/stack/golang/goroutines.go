package golang

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

const (
	// maxGoroutines is how many are listed, and maxStacks how many of them are unwound.
	maxGoroutines = 30_000
	maxStacks     = 2_000
	// alikeStacks is how many are unwound of those that began in one function and have one status.
	alikeStacks = 8
	mainID      = 1
)

// The statuses of a goroutine that has a stack.
const (
	statusRunnable  = 1
	statusRunning   = 2
	statusSyscall   = 3
	statusWaiting   = 4
	statusMoving    = 8
	statusPreempted = 9
	statusLeaked    = 10
	// statusScanned is added while the collector looks at the stack.
	statusScanned = 0x1000
)

// goroutine is the runtime's g at one moment.
type goroutine struct {
	address, id, parentID, startPC uint64
	status                         uint32
	stack                          span
	// sp, pc and lr mean nothing while it runs.
	sp, pc, lr uint64
}

func (p *program) goroutineAt(memory *remote.Memory, address uint64) goroutine {
	l := p.layout
	g := goroutine{
		address: address, id: memory.Word(address + l.id), startPC: memory.Word(address + l.startPC),
		parentID: memory.Word(address + l.parentID),
		status:   memory.U32(address+l.status) &^ statusScanned,
		stack:    span{memory.Word(address + l.stack), memory.Word(address + l.stack + remote.WordSize)},
		sp:       memory.Word(address + l.sp), pc: memory.Word(address + l.pc), lr: memory.Word(address + l.lr),
	}
	if g.status == statusSyscall {
		g.sp, g.pc, g.lr = memory.Word(address+l.syscallSP), memory.Word(address+l.syscallPC), 0
	}
	return g
}

func (g goroutine) alive() bool {
	switch g.status {
	case statusRunnable, statusRunning, statusSyscall, statusWaiting, statusMoving, statusPreempted, statusLeaked:
		return true
	}
	return false
}

// goroutines finds runtime.allgs by its shape: a slice in .bss that begins with the main goroutine.
func (p *program) goroutines() (iter.Seq[goroutine], error) {
	const fewest, implausible, lowestAddress = 3, 1 << 26, 1 << 20
	memory, bss := p.fresh(), p.module.bss
	isGoroutine := func(address uint64) bool { return address != 0 && memory.Word(address+p.layout.self) == address }
	c := memory.At(bss.start)
	var array, length, capacity uint64
	for c.Before(min(bss.end, bss.start+maxScan)) {
		array, length, capacity = length, capacity, c.U64()
		if array < lowestAddress || length < fewest || length > capacity || capacity > implausible {
			continue
		}
		first, last := memory.Word(array), memory.Word(array+(length-1)*remote.WordSize)
		if !isGoroutine(first) || !isGoroutine(last) || memory.Word(first+p.layout.id) != mainID {
			continue
		}
		if length > maxGoroutines {
			return nil, fmt.Errorf("more than %d goroutines", maxGoroutines)
		}
		return func(yield func(goroutine) bool) {
			list := memory.At(array)
			for range length {
				g := p.goroutineAt(memory, list.U64())
				if g.alive() && !yield(g) {
					return
				}
			}
		}, nil
	}
	return nil, errors.New("the list of goroutines was not found")
}

// choose keeps every goroutine that could rank first, and a few of each other sort.
func (p *program) choose(all iter.Seq[goroutine]) ([]goroutine, error) {
	type sort struct {
		startPC uint64
		status  uint32
	}
	counts := map[sort]int{}
	var chosen []goroutine
	for g := range all {
		key := sort{g.startPC, g.status}
		counts[key]++
		if counts[key] > alikeStacks && g.status != statusRunning && !p.startedByTesting(g) {
			continue
		}
		if len(chosen) == maxStacks {
			return nil, fmt.Errorf("more than %d tests or sorts of goroutine", maxStacks)
		}
		chosen = append(chosen, g)
	}
	return chosen, nil
}

func (p *program) startedByTesting(g goroutine) bool {
	return strings.HasPrefix(p.placeAt(g.startPC).function, "testing.")
}
