package golang

import "errors"

// layout has the offsets of the fields that are read. Those of the last four groups are optional.
type layout struct {
	stack, status, sp, pc, lr, self, syscallSP, syscallPC uint64
	id, parentID, startPC, goPC, m, threadID              uint64

	hasChannels                                  bool
	waiting, nextWait, channel, element, buffers uint64

	hasTimers        bool
	timer, timerWhen uint64

	hasTests bool
	testName uint64

	hasProcessors                   bool
	processorID, ownSlice, ownArray uint64
	earliestTimers                  [2]uint64
}

func readLayout(m *module) (*layout, error) {
	pointers := m.pointerTypes()
	g := pointers.find("*runtime.g").element()
	complete := true
	offset := func(in goType, path ...string) uint64 {
		var sum uint64
		for _, name := range path {
			var at uint64
			in, at = in.field(name)
			sum += at
		}
		complete = complete && in.address != 0
		return sum
	}
	pointee := func(in goType, name string) goType {
		pointer, _ := in.field(name)
		return pointer.element()
	}
	l := &layout{
		stack: offset(g, "stack"), status: offset(g, "atomicstatus"),
		sp: offset(g, "sched", "sp"), pc: offset(g, "sched", "pc"), lr: offset(g, "sched", "lr"),
		self:      offset(g, "sched", "g"),
		syscallSP: offset(g, "syscallsp"), syscallPC: offset(g, "syscallpc"),
		id: offset(g, "goid"), parentID: offset(g, "parentGoid"),
		startPC: offset(g, "startpc"), goPC: offset(g, "gopc"),
		m: offset(g, "m"), threadID: offset(pointee(g, "m"), "procid"),
	}
	if !complete {
		return nil, errors.New("the layout of a goroutine is unknown")
	}

	wait, channel := pointee(g, "waiting"), pointers.find("*runtime.hchan").element()
	l.waiting, l.nextWait, l.channel = offset(g, "waiting"), offset(wait, "waitlink"), offset(wait, "c")
	l.element, l.buffers = offset(channel, "elemtype"), offset(channel, "dataqsiz")
	l.hasChannels = complete

	l.timer, l.timerWhen = offset(channel, "timer"), offset(pointee(channel, "timer"), "when")
	l.hasTimers = complete

	complete = true
	l.testName = offset(pointers.find("*testing.T").element(), "common", "name")
	l.hasTests = complete

	processor := pointers.find("*runtime.p").element()
	complete = true
	l.earliestTimers = [...]uint64{
		offset(processor, "timers", "minWhenHeap"), offset(processor, "timers", "minWhenModified"),
	}
	if !complete { // These are their names before Go 1.23.
		complete = true
		l.earliestTimers = [...]uint64{offset(processor, "timer0When"), offset(processor, "timerModifiedEarliest")}
	}
	l.processorID = offset(processor, "id")
	l.ownSlice = offset(processor, "sudogcache")
	l.ownArray = offset(processor, "sudogbuf")
	l.hasProcessors = complete
	return l, nil
}
