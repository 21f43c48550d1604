package supervisor

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
)

// StopGrace is the time that a job gets between TERM and KILL when it is asked to stop.
const StopGrace = 5 * time.Second

// jobSupervisor is a supervisor that keeps a record.
type jobSupervisor struct {
	*supervisor
	owner  *jobstore.Owner
	server jobstore.Server
	// leaving means that the job has ended and nothing keeps this process here.
	leaving atomic.Bool
	// endLeftovers takes a grace, and gone is closed once there is nothing left to end.
	endLeftovers chan time.Duration
	gone         chan struct{}
}

func (s *supervisor) superviseJob() {
	fds.CloseInherited()
	j := &jobSupervisor{supervisor: s, endLeftovers: make(chan time.Duration), gone: make(chan struct{})}
	store, err := jobstore.Open()
	if err == nil {
		err = j.start(store)
	}
	if err != nil {
		problem, ok := errors.AsType[*report.Problem](err)
		if !ok {
			problem = report.Problemf(envelope.Internal, "%v", err)
		}
		encoded, _ := json.Marshal(problem)
		s.link.send(sayFailed, string(encoded))
		return
	}
	record, _ := json.Marshal(j.owner.Record())
	s.link.send(sayStarted, string(record))
	go s.takeDirectSignals()
	released := make(chan bool, 1)
	go func() { released <- j.serveFront() }()
	go store.Tidy()

	result := s.run.Wait()
	j.leaving.Store(!result.Leftovers)
	_ = j.owner.Finish(result.Report) // If even the spare file cannot be written, the job reads as lost.
	if !<-released {
		result.Report.Envelope.Data.ID = j.owner.Record().ID
		result.Report.Cancel(syscall.SIGKILL, "the job is over")
		s.finish(result, nil, nil)
	}
	if result.Leftovers {
		j.guardLeftovers()
	}
	close(j.gone)
	j.server.Close()
	if result.Lingering {
		s.linger()
	}
}

// guardLeftovers stays with the processes that outlive the command, so that a stop still reaches them.
func (j *jobSupervisor) guardLeftovers() {
	_ = os.Chdir("/")
	told := make(chan os.Signal, 1)
	signal.Notify(told, syscall.SIGTERM)
	go func() {
		<-told
		j.endLeftovers <- StopGrace
	}()
	j.run.Guard(j.endLeftovers)
}

func (j *jobSupervisor) start(store *jobstore.Store) (err error) {
	// Taking the id may replace a finished record, which a mistyped command should not cost.
	if err := engine.Preflight(j.Spec, os.Environ()); err != nil {
		return err
	}
	info := j.info()
	info.State = envelope.StatePending
	if j.owner, err = store.Create(j.Naming, info); err != nil {
		return err
	}
	j.run, err = engine.Start(j.Spec, engine.Host{
		Began: j.Began, Env: os.Environ(), Stdin: engine.NoStdin, Adopt: true,
		Tap: func(stream int, raw []byte) {
			watchMemory(raw)
			j.owner.Log.Write(stream, raw)
			j.server.Notify()
		},
		OnSignal: func(syscall.Signal, int, time.Time) { go j.owner.Update(envelope.StateStopping, 0) },
	})
	if err == nil {
		if err = j.server.Serve(j.owner, j.handle); err != nil {
			j.run.Stop(true, 0)
			j.run.Wait()
		}
	}
	if err != nil {
		j.owner.Discard()
		return err
	}
	state := envelope.StateRunning
	if j.Spec.ReadyTimeout > 0 {
		state = envelope.StateStarting
	}
	j.owner.Update(state, j.run.PID())
	return nil
}

// serveFront reports whether the front released the job. If the front dies first, so does the job.
func (j *jobSupervisor) serveFront() bool {
	answer := func(yes bool) {
		if yes {
			j.link.send(sayYes, "")
		} else {
			j.link.send(sayNo, "")
		}
	}
	for m, alive := j.link.receive(); alive; m, alive = j.link.receive() {
		switch m.word {
		case saySignal:
			j.signalled(syscall.Signal(m.number(0)))
		case sayReady:
			inTime := j.run.Ready()
			if inTime {
				j.owner.Update(envelope.StateRunning, 0)
			}
			answer(inTime)
		case sayRelease:
			fds.Release(1)
			answer(!j.leaving.Load())
			return true
		}
	}
	j.signalled(syscall.SIGKILL)
	return false
}

func (j *jobSupervisor) handle(request jobstore.Request) (answer []byte) {
	switch request {
	case jobstore.Stop, jobstore.Kill:
		grace := StopGrace
		if j.run.Stop(request == jobstore.Kill, grace); request == jobstore.Kill {
			grace = 0
		}
		select {
		case j.endLeftovers <- grace:
			<-j.gone
		case <-j.gone:
		}
	case jobstore.Look, jobstore.Glance:
		view := j.run.Look(request == jobstore.Look)
		view.Report = view.Report.Trim(jobstore.MaxRoom, j.Spec.Room)
		answer, _ = json.Marshal(view)
	case jobstore.Beat:
		answer, _ = json.Marshal(j.run.Beat(time.Second))
	}
	return answer
}
