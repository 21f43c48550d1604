package node

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/text"
)

var errNotAtRest = errors.New("an event loop has work under way, or cannot be read whole")

// ReadRest goes by Node's own queues, and searches no heap.
func ReadRest(ctx context.Context, target stack.Target) (rest stack.Rest, err error) {
	p, err := open(ctx, target)
	if err != nil {
		return rest, err
	}
	for _, t := range p.threads {
		// The timeout of a blocking call is the system's to show, and no timer fires during one.
		if len(t.calls) > 0 {
			continue
		}
		timers, allTimers := t.loop.timers()
		handles, allHandles := t.loop.handles()
		if !allTimers || !allHandles || t.loop.hasRequests() {
			return rest, cmp.Or(ctx.Err(), errNotAtRest)
		}
		rest.Managed = append(rest.Managed, t.id)
		for _, timer := range timers {
			if !timer.isHousekeeping() {
				rest.AddTimer(timer.delay())
			}
		}
		if slices.ContainsFunc(handles, t.loop.isOtherTimer) {
			rest.AddTimer(0)
		}
	}
	for _, t := range target.Process().Threads {
		if schedulesForV8(target.Process(), &t) {
			rest.Managed = append(rest.Managed, t.ID)
		}
	}
	routine := p.routineSignals()
	rest.Routine = func(sig sys.Signal) bool { return slices.Contains(routine, sig) }
	return rest, p.heap.Err()
}

// isOtherTimer is true of a libuv timer that is not JavaScript's, nor one with which V8 plans to shrink an idle heap.
// V8's other delayed tasks include the timeout of Atomics.waitAsync, and differ only in their delay.
func (l *loop) isOtherTimer(h handle) bool {
	const delayAt = 152
	seconds := math.Float64frombits(l.heap.Word(h.address + delayAt))
	shrinksHeap := !h.referenced && slices.ContainsFunc([]float64{0.6, 8.1, 30.1}, func(delay float64) bool {
		return math.Abs(seconds-delay) < 1e-6
	})
	return h.kind == timerHandle && h.address != l.clock && !shrinksHeap
}

// routineSignals returns those that Node catches itself, or for which only a tool's clean-up listens.
func (p *process) routineSignals() (routine []sys.Signal) {
	listeners := p.threads[0].loop.process().Get("_events")
	for sig := sys.Signal(1); sig <= sys.LastSignal && listeners.IsObject(); sig++ {
		all := slices.DeleteFunc(each(listeners.Get("SIG"+sig.Name())), func(listener v8.Value) bool {
			return !listener.IsObject()
		})
		isUsual := slices.Contains([]string{"INT", "TERM", "WINCH", "CHLD"}, sig.Name())
		mayWake := func(listener v8.Value) bool {
			script := cmp.Or(listener.Get("listener"), listener).Script()
			isOfRunner := isRunnerCode(script) || isMocha(script) ||
				text.ContainsAny(script, "node:internal/", "/tsx/dist/", "/tinypool/", "/jest-worker/")
			isHarmless := isUsual && isOfRunner ||
				text.ContainsAny(script, "/signal-exit/", "node:internal/process/report")
			return !isHarmless || isDone(listener)
		}
		// Without a listener, USR1 opens the inspector.
		if len(all) == 0 && (isUsual || sig.Name() == "USR1") || len(all) > 0 && !slices.ContainsFunc(all, mayWake) {
			routine = append(routine, sig)
		}
	}
	return routine
}
