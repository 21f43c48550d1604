//go:build linux && standin

package standin

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// queue is a kqueue. Linux tells nobody of forks without privileges, so it polls.
type queue struct {
	mu        sync.Mutex
	watches   []watch
	triggered chan struct{}
}

type watch struct {
	pid      int
	children []int
}

var queues struct {
	sync.Mutex
	byNumber []*queue
}

// Kqueue returns a number that is no descriptor.
func (Calls) Kqueue() (int, error) {
	if sandbox().kqueue {
		return 0, unix.EPERM
	}
	queues.Lock()
	defer queues.Unlock()
	queues.byNumber = append(queues.byNumber, &queue{triggered: make(chan struct{}, 1)})
	return len(queues.byNumber) - 1, nil
}

// Close makes a later use of the queue panic.
func (Calls) Close(number int) {
	queues.Lock()
	defer queues.Unlock()
	queues.byNumber[number] = nil
}

// Kevent knows NOTE_FORK and NOTE_EXIT of EVFILT_PROC, and one event of EVFILT_USER.
func (Calls) Kevent(number int, changes, events []byte) (int, error) {
	queues.Lock()
	q := queues.byNumber[number]
	queues.Unlock()
	size := binary.Size(abi.Kevent{})
	for raw := range slices.Chunk(changes, size) {
		var change abi.Kevent
		_, err := binary.Decode(raw, binary.LittleEndian, &change)
		if err == nil {
			err = q.apply(change)
		}
		if err != nil {
			return 0, err
		}
	}
	if len(events) == 0 {
		return 0, nil
	}
	return copy(events, encode(q.await(len(events)/size)...)) / size, nil
}

func (q *queue) apply(change abi.Kevent) error {
	pid := int(change.Ident)
	switch {
	case change.Filter == abi.EVFILT_USER && change.Notes&abi.NOTE_TRIGGER != 0:
		select {
		case q.triggered <- struct{}{}:
		default:
		}
	case change.Filter == abi.EVFILT_USER:
	case change.Filter != abi.EVFILT_PROC || change.Flags&abi.EV_ADD == 0 ||
		change.Notes != abi.NOTE_EXIT|abi.NOTE_FORK:
		return unix.ENOTSUP
	case !isLiveProcess(pid):
		return unix.ESRCH
	default:
		q.mu.Lock()
		defer q.mu.Unlock()
		q.watches = append(q.watches, watch{pid, children(pid)})
	}
	return nil
}

// await polls less often the longer nothing happens, and the more there is to poll.
func (q *queue) await(budget int) []abi.Kevent {
	for since := time.Now(); ; {
		began := time.Now()
		if events := q.poll(budget); len(events) > 0 {
			return events
		}
		pause := min(max(time.Since(since)/20, 2*time.Millisecond), 100*time.Millisecond)
		select {
		case <-q.triggered:
			return []abi.Kevent{{Filter: abi.EVFILT_USER}}
		case <-time.After(max(pause, min(10*time.Since(began), 100*time.Millisecond))):
		}
	}
}

func (q *queue) poll(budget int) (events []abi.Kevent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var kept []watch
	for _, w := range q.watches {
		event := abi.Kevent{Ident: uint64(w.pid), Filter: abi.EVFILT_PROC}
		if len(events) < budget {
			event.Notes = w.news()
		}
		if event.Notes != 0 {
			events = append(events, event)
		}
		if event.Notes != abi.NOTE_EXIT {
			kept = append(kept, w)
		}
	}
	q.watches = kept
	return events
}

func (w *watch) news() uint32 {
	if !isLiveProcess(w.pid) {
		return abi.NOTE_EXIT
	}
	before := w.children
	w.children = children(w.pid)
	slices.Sort(before)
	for _, child := range w.children {
		if _, known := slices.BinarySearch(before, child); !known {
			return abi.NOTE_FORK
		}
	}
	return 0
}
