package run

import (
	"sync"

	"github.com/timebox/timebox/heartbeat"
)

// Event is something that happened during a run.
type Event struct {
	Kind EventKind
	// PID is the command's, or 0 while it waits for its start.
	PID int
	// Beat is set for Heartbeat.
	Beat heartbeat.Beat
}

// EventKind is the class of an event. The set may grow.
type EventKind int

// The kinds of event.
const (
	// Started comes once for each attempt.
	Started EventKind = iota + 1
	Heartbeat
)

// events takes events without blocking, and hands them to a callback in order.
type events struct {
	// wake is nil if there is no callback.
	wake, over chan struct{}

	mu     sync.Mutex
	queued []Event
	pid    int
}

func newEvents(callback func(Event)) *events {
	e := &events{}
	if callback == nil {
		return e
	}
	e.wake, e.over = make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(e.over)
		for range e.wake {
			e.mu.Lock()
			batch := e.queued
			e.queued = nil
			e.mu.Unlock()
			for _, event := range batch {
				callback(event)
			}
		}
	}()
	return e
}

func (e *events) started(pid int, _ bool) { e.add(Event{Kind: Started, PID: pid}) }

func (e *events) beat(beat heartbeat.Beat) { e.add(Event{Kind: Heartbeat, Beat: beat}) }

// add drops a heartbeat that a later one overtakes, so that a slow callback falls no further behind.
func (e *events) add(event Event) {
	if e.wake == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if event.Kind == Started {
		e.pid = event.PID
	} else if last := len(e.queued) - 1; last >= 0 && e.queued[last].Kind == Heartbeat {
		e.queued = e.queued[:last]
	}
	event.PID = e.pid
	e.queued = append(e.queued, event)
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// close returns once every event has been handed over. None may be added afterwards.
func (e *events) close() {
	if e.wake != nil {
		close(e.wake)
		<-e.over
	}
}
