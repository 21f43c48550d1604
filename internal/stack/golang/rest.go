package golang

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

var errNotAtRest = errors.New("a goroutine is not waiting")

// ReadRest reads any Go program, with or without its sources.
func ReadRest(ctx context.Context, target stack.Target) (stack.Rest, error) {
	p := newProgram(ctx, target)
	rest, err := p.readRest()
	// A read that the context cut short gives zeros, which look like no timer.
	return rest, cmp.Or(ctx.Err(), err)
}

func (p *program) readRest() (rest stack.Rest, err error) {
	built, err := readBuild(p.ctx, p.target)
	if err != nil {
		return rest, err
	}
	p.module, err = findModule(p.memory, built)
	if err != nil {
		return rest, err
	}
	p.layout, err = readLayout(p.module)
	if err != nil {
		return rest, err
	}
	inCalls, notifies, err := p.surveyGoroutines()
	if err != nil {
		return rest, err
	}
	// The runtime catches every signal. One can wake a goroutine after signal.Notify, or by ending its call into C or
	// into the system. The go command asks only for INT and QUIT.
	if !notifies && len(inCalls) == 0 || built.mainPackage == "cmd/go" {
		rest.Routine = func(sys.Signal) bool { return true }
	}
	for _, t := range p.target.Process().Threads {
		// A thread of C's waits in the C library.
		registers, err := p.target.Registers(p.ctx, t.ID)
		if err == nil && p.placeAt(registers.PC).function != "" && !slices.Contains(inCalls, t.ID) {
			rest.Managed = append(rest.Managed, t.ID)
		}
	}
	return rest, p.addTimers(&rest)
}

// surveyGoroutines returns the threads that are in a goroutine's own system call, and whether signal.Notify has been
// called.
func (p *program) surveyGoroutines() (inCalls []int, notifies bool, err error) {
	all, err := p.goroutines()
	if err != nil {
		return nil, false, err
	}
	memory, threads := p.fresh(), p.target.Process().Threads
	for g := range all {
		notifies = notifies || stack.HasPrefix(p.placeAt(g.startPC).function, "os/signal.", "runtime.ensureSigM")
		thread := p.threadOf(memory, g)
		switch {
		case g.status == statusWaiting, g.status == statusLeaked:
		case g.status == statusSyscall &&
			slices.ContainsFunc(threads, func(t inspect.Thread) bool { return t.ID == thread }):
			inCalls = append(inCalls, thread)
		default:
			return nil, false, errNotAtRest
		}
	}
	return inCalls, notifies, nil
}

// addTimers reads the earliest time that each processor notes for its heap of timers. That may be of one which has
// been stopped, but is never too late.
func (p *program) addTimers(rest *stack.Rest) error {
	processors := p.processors()
	if len(processors) == 0 {
		return errors.New("the runtime's timers were not found")
	}
	memory, now := p.fresh(), inspect.Monotonic()
	for _, processor := range processors {
		for _, offset := range p.layout.earliestTimers {
			if when := time.Duration(memory.Word(processor + offset)); when != 0 {
				rest.AddTimer(when - now)
			}
		}
	}
	return nil
}

// processors finds runtime.allp by its shape: a slice in .bss of structures that are numbered in order, and that each
// have a slice of an array of their own.
func (p *program) processors() []uint64 {
	const implausible, lowestAddress = 1 << 14, 1 << 20
	memory, bss, l := p.fresh(), p.module.bss, p.layout
	c := memory.At(bss.start)
	var array, length, capacity uint64
	for l.hasProcessors && c.Before(min(bss.end, bss.start+maxScan)) {
		array, length, capacity = length, capacity, c.U64()
		if array < lowestAddress || length > capacity || capacity > implausible {
			continue
		}
		var found []uint64
		for id := range length {
			processor := memory.Word(array + id*remote.WordSize)
			if uint64(memory.U32(processor+l.processorID)) != id ||
				memory.Word(processor+l.ownSlice) != processor+l.ownArray {
				break
			}
			found = append(found, processor)
		}
		if length > 0 && uint64(len(found)) == length {
			return found
		}
	}
	return nil
}

// onlyAwaitsAlarm reports whether all the goroutines are blocked, and no timer is due for minutes. Every test program
// has one for its own timeout, which is 10 minutes by default.
func (p *program) onlyAwaitsAlarm(threads []stack.Thread) bool {
	const distant = 5 * time.Minute
	if slices.ContainsFunc(threads, func(t stack.Thread) bool { return t.Wait != stack.Blocked }) {
		return false
	}
	var rest stack.Rest
	return p.addTimers(&rest) == nil && p.ctx.Err() == nil && (!rest.HasTimer || rest.Timer > distant)
}
