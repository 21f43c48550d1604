package supervisor

import (
	"errors"
	"time"

	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Launch is the front's hold on a job that it has started. Until Release, the job ends with the front,
// because its caller does not know of it yet.
type Launch struct {
	Record  *jobstore.Record
	process *Process
}

// ErrNoRecord means that a job was not started, since there is nowhere to keep its record.
var ErrNoRecord = errors.New("no record can be made")

// StartJob has a supervisor start a job.
func StartJob(request Request) (*Launch, error) {
	p, err := start(&request)
	if err != nil {
		return nil, err
	}
	if !request.Relay && (request.Spec.ReadyTimeout > 0 || request.Spec.Mode != engine.Background) {
		proc.ReserveThreadsInTime(frontThreads+3, request.Scarce) // The wait for a job has system calls of its own.
	}
	p.link.send(order{Kind: orderRun, Request: &request})
	n, alive := <-p.link.received
	switch {
	case n.Kind == noticeStarted:
		p.guardian.Started(n.PID, n.Start)
		return &Launch{Record: n.Record, process: p}, nil
	case alive && n.NoRecord:
		p.letGo(false)
		return nil, errors.Join(n.Problem, ErrNoRecord)
	case alive:
		p.letGo(false)
		return nil, n.Problem
	case !p.link.greeted:
		return nil, p.neverReady()
	}
	how := p.death()
	p.endOrphans()
	p.letGo(false)
	return nil, errors.New("the job's timebox process " + how + " while starting")
}

func (l *Launch) ask(kind orderKind) notice {
	l.process.link.send(order{Kind: kind})
	answer, _ := l.process.awaitAnswer(time.After(2 * time.Second))
	return answer
}

// Ready marks the job as ready. It reports false if the job is already ending.
func (l *Launch) Ready() bool { return l.ask(orderReady).InTime }

// Result returns that of a job that has ended, or nil. It does not need the record, which the job itself may have
// removed.
func (l *Launch) Result() *engine.Result { return l.ask(orderResult).Result }

// MakeKnown lets the job outlive the front even before Release, since its caller has been told of it.
func (l *Launch) MakeKnown() { l.process.link.send(order{Kind: orderKnown}) }

// Cancel ends the job as a signal to a foreground run would.
func (l *Launch) Cancel(sig sys.Signal) {
	l.process.link.send(order{Kind: orderCancel, Cancel: engine.BySignal(sig)})
}

// EndOrphans ends what can still be found of the tree, if the supervisor has died.
func (l *Launch) EndOrphans() {
	l.process.death()
	l.process.endOrphans()
}

// Release lets the job live on, and returns once it holds none of the caller's files.
// For a job that has ended it also waits for the supervisor to go, if that does not stay.
func (l *Launch) Release() { l.process.letGo(l.ask(orderRelease).Stays) }

// Sockets shows the job's processes with their sockets.
func (l *Launch) Sockets() inspect.Snapshot {
	members, err := l.process.guardian.Members()
	if err != nil {
		return inspect.Snapshot{Blind: err.Error()}
	}
	return inspect.Sockets(members)
}

// MayHaveStarted reports whether a process that Sockets does not show could still be the job's.
func (l *Launch) MayHaveStarted(p inspect.Process) bool {
	return inspect.MayDescendFrom(p, l.process.child.PID())
}
