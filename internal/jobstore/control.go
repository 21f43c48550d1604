package jobstore

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/fds"
)

// A supervisor takes requests, a line each, on a FIFO in its record, and answers on a FIFO that the
// asker makes. Unlike Unix sockets, FIFOs work under any path length and in sandboxes that forbid connect.

// Request is something that a live job's supervisor can be asked.
type Request string

// The requests.
const (
	Stop Request = "stop"
	Kill Request = "kill"
	// Look and Glance ask for an engine.View, taken patiently or at once.
	Look   Request = "look"
	Glance Request = "glance"
	// Beat asks for a heartbeat.Beat.
	Beat  Request = "beat"
	watch Request = "watch"
	ping  Request = "ping"
)

const replyPrefix = "reply-"

// Tell sends a request that has no answer.
func (r *Record) Tell(request Request) error { return r.send(request, "-") }

func (r *Record) send(request Request, reply string) error {
	fd, err := unix.Open(r.path(controlFile), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	// A record that has only just been made is not being served yet.
	for tries := 0; errors.Is(err, syscall.ENXIO) && isLocked(r.Path) && tries < 1000; tries++ {
		time.Sleep(time.Millisecond)
		fd, err = unix.Open(r.path(controlFile), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// The run is named so that a later job with the same id does not act on this.
	_, err = unix.Write(fd, fmt.Appendf(nil, "%s %s %s\n", request, r.Run, reply))
	return err
}

// subscribe sends a request and returns the FIFO on which its answers come.
func (r *Record) subscribe(request Request) (answers *os.File, remove func(), err error) {
	name := fmt.Sprintf("%s%016x", replyPrefix, rand.Uint64())
	if err := unix.Mkfifo(r.path(name), fileMode); err != nil {
		return nil, nil, err
	}
	// Opened for writing too, so that it does not read as ended before the supervisor opens it.
	fd, err := unix.Open(r.path(name), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = os.Remove(r.path(name))
		return nil, nil, err
	}
	answers = fds.Pollable(fd, name)
	remove = func() {
		_ = os.Remove(r.path(name))
		_, _ = answers.Write([]byte{'\n'}) // Ends a read that Close cannot interrupt, as on macOS.
		_ = answers.Close()
	}
	if err := r.send(request, name); err != nil {
		remove()
		return nil, nil, err
	}
	return answers, remove, nil
}

// Ask returns the answer to a request, or nil if the job ends or its supervisor takes too long.
// A finished job's supervisor answers only while it guards leftover processes.
func (r *Record) Ask(request Request, patience time.Duration) []byte {
	var ended <-chan struct{}
	if r.Live {
		ended = r.Ended()
	}
	answers, remove, err := r.subscribe(request)
	if err != nil {
		return nil
	}
	defer remove()
	answer := make(chan []byte, 1)
	go func() {
		line, _ := bufio.NewReader(answers).ReadBytes('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		return line
	case <-ended:
	case <-time.After(patience):
	}
	return nil
}

// Watch returns a channel that fires when there may be new output, until stop is called.
func (r *Record) Watch() (output <-chan struct{}, stop func()) {
	fired, stopped := make(chan struct{}, 1), make(chan struct{})
	answers, remove, err := r.subscribe(watch)
	next := func() bool {
		_, err := answers.Read(make([]byte, 4096))
		return err == nil
	}
	if err != nil {
		// With no room for a FIFO, looking now and then is all that is left.
		remove, next = func() {}, func() bool {
			select {
			case <-stopped:
				return false
			case <-time.After(100 * time.Millisecond):
				return true
			}
		}
	}
	go func() {
		for more := true; more; more = next() {
			select {
			case fired <- struct{}{}:
			default:
			}
		}
	}()
	return fired, func() {
		close(stopped)
		remove()
	}
}

// Server answers the requests to a job.
type Server struct {
	control *os.File
	// answering is held for reading while a request is in hand.
	answering sync.RWMutex
	mu        sync.Mutex
	watchers  []int
}

// Serve passes each request to handle, on a goroutine of its own, and sends back the line that it returns.
func (s *Server) Serve(o *Owner, handle func(Request) []byte) error {
	record := o.Record()
	fd, err := unix.Open(record.path(controlFile), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.control = fds.Pollable(fd, controlFile)
	go func() {
		for lines := bufio.NewScanner(s.control); lines.Scan(); {
			if words := strings.Fields(lines.Text()); len(words) == 3 && words[1] == record.Run {
				s.answering.RLock()
				go s.answer(&record, Request(words[0]), words[2], handle)
			}
		}
	}()
	return nil
}

func (s *Server) answer(record *Record, request Request, reply string, handle func(Request) []byte) {
	defer s.answering.RUnlock()
	if !strings.HasPrefix(reply, replyPrefix) || strings.Contains(reply, "/") {
		handle(request)
		return
	}
	fd, err := unix.Open(record.path(reply), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if _ = os.Remove(record.path(reply)); err != nil {
		return
	}
	if request == watch {
		s.mu.Lock()
		s.watchers = append(s.watchers, fd)
		s.mu.Unlock()
		s.Notify() // Covers the output that came before this.
		return
	}
	defer unix.Close(fd)
	_, _ = fds.Writer(fd).Write(append(handle(request), '\n'))
}

// Close stops taking requests, and gives those in hand a moment to be answered.
func (s *Server) Close() {
	go s.control.Close() // On macOS this waits for the blocked read.
	idle := make(chan struct{})
	go func() {
		s.answering.Lock()
		defer s.answering.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(100 * time.Millisecond):
	}
}

// Notify wakes those who watch for output. It never blocks.
func (s *Server) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.watchers[:0]
	for _, fd := range s.watchers {
		if _, err := unix.Write(fd, []byte{'.'}); errors.Is(err, syscall.EPIPE) {
			_ = unix.Close(fd)
		} else {
			kept = append(kept, fd)
		}
	}
	s.watchers = kept
}
