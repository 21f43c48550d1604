package supervisor

import (
	"encoding/json"
	"errors"
	"strconv"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

// Launch is the front's hold on a job that it has started. Until Release, the job ends with the front,
// because its caller does not know of it yet.
type Launch struct {
	Record  *jobstore.Record
	process *Process
}

// StartJob has the supervisor start a job.
func (p *Process) StartJob(request Request) (*Launch, error) {
	p.link.send(sayRun, request.encode())
	m, alive := p.link.receive()
	if alive && m.word == sayStarted {
		var record jobstore.Record
		if json.Unmarshal([]byte(m.rest), &record) == nil {
			return &Launch{Record: &record, process: p}, nil
		}
	}
	_ = p.link.file.Close()
	p.reap()
	var problem report.Problem
	if !alive || json.Unmarshal([]byte(m.rest), &problem) != nil {
		return nil, errors.New("the job's supervisor died while starting")
	}
	return nil, &problem
}

func (l *Launch) ask(w word) bool {
	l.process.link.send(w, "")
	_ = l.process.link.file.SetReadDeadline(time.Now().Add(2 * time.Second))
	m, alive := l.process.link.receive()
	return alive && m.word == sayYes
}

// Ready marks the job as ready. It reports false if the job is already ending.
func (l *Launch) Ready() bool { return l.ask(sayReady) }

// Cancel ends the job as a signal to a foreground run would.
func (l *Launch) Cancel(sig syscall.Signal) { l.process.link.send(saySignal, strconv.Itoa(int(sig))) }

// EndOrphans ends what can still be found of the tree after the supervisor has died.
func (l *Launch) EndOrphans() { l.process.endOrphans(l.Record.PID) }

// Release lets the job live on, and returns once it holds none of the caller's descriptors.
// For a job that has ended it also waits for the supervisor to go, if that does not linger.
func (l *Launch) Release() {
	if staying := l.ask(sayRelease); staying {
		go l.process.reap()
	} else {
		reaped := make(chan struct{})
		go func() {
			l.process.reap()
			close(reaped)
		}()
		select {
		case <-reaped:
		case <-time.After(100 * time.Millisecond):
		}
	}
	_ = l.process.link.file.Close()
}

// SupervisorPID is the process below which the job's tree hangs. It stays ours until Release.
func (l *Launch) SupervisorPID() int { return l.process.pid }
