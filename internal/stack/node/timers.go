package node

import (
	"cmp"
	"strings"
	"time"

	v8 "github.com/timebox/timebox/internal/stack/v8"
)

// timer is a pending call of setTimeout or setInterval.
type timer struct {
	// object is Node's Timeout.
	object, callback v8.Value
}

// timers walks Node's own queue, which has a ring of timers for each delay. It reports whether it has seen them all.
func (l *loop) timers() (timers []timer, whole bool) {
	const maxTimers = 1 << 14
	rings := l.processTimers.Variable("timerListQueue").Get("Symbol(#heap)")
	for ring := range rings.Elements() {
		for t := ring.Get("_idlePrev"); t != ring; t = t.Get("_idlePrev") {
			if !t.IsObject() || len(timers) == maxTimers {
				return timers, false
			}
			callback := t.Get("_onTimeout")
			if strings.Contains(callback.Script(), "/jsdom/") {
				callback = callback.Variable("handler")
			}
			timers = append(timers, timer{t, callback})
		}
	}
	return timers, rings.IsArray() && l.heap.Err() == nil
}

func (t timer) referenced() bool { return t.object.Get("Symbol(refed)").IsTrue() }

func (t timer) delay() time.Duration {
	return time.Duration(t.object.Get("_idleTimeout").Number()) * time.Millisecond
}

// isHousekeeping knows the sweep of an HTTP server for connections that have timed out, and the clock of jest's
// reporter.
func (t timer) isHousekeeping() bool {
	target, _ := t.callback.Bound()
	start := cmp.Or(target, t.callback).Start()
	return start.Script == "node:_http_server" && start.Name == "checkConnections" ||
		strings.Contains(start.Script, "/@jest/reporters/") && t.delay() == time.Second
}

// isRunners reports whether it is a runner's own, such as the timeout of a test.
func (t timer) isRunners() bool {
	script := t.callback.Script()
	return (isRunnerCode(script) || isMocha(script)) && !isDone(t.callback) || t.isHousekeeping()
}
