package supervisor

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// job is a supervisor that keeps a record.
type job struct {
	*supervisor
	owner  *jobstore.Owner
	server jobstore.Server
	alarm  *proc.Alarm
	// leaving means that the job has ended and nothing keeps this process here.
	leaving atomic.Bool
	// result gets a copy of the run's.
	result chan engine.Result
	// endLeftovers takes a grace, and gone is closed once there is nothing left to end.
	endLeftovers chan time.Duration
	gone         chan struct{}
}

func (s *supervisor) superviseJob() {
	s.closeInherited()
	j := &job{supervisor: s, alarm: proc.NewAlarm(), endLeftovers: make(chan time.Duration), gone: make(chan struct{})}
	j.result = make(chan engine.Result, 1)
	store, err := jobstore.Open()
	if err == nil {
		err = j.start(store)
	}
	if err != nil {
		problem := report.ProblemOf(err)
		noRecord := store == nil || j.owner == nil && problem.Code == envelope.Internal
		s.link.send(notice{Kind: noticeFailed, Problem: problem, NoRecord: noRecord})
		return
	}
	s.link.send(notice{Kind: noticeStarted, PID: s.run.PID(), Record: new(j.owner.Record())})
	go j.takeSignals()
	released := make(chan bool, 1)
	go func() { released <- j.serveFront() }()
	tidied := store.TidyAside()

	result := s.run.Wait()
	if result.Report.Envelope.Data == nil {
		result.Report.Envelope.Data = &envelope.Data{Process: envelope.Process{Exit: &envelope.Exit{}}}
	}
	j.leaving.Store(!result.Leftovers)
	j.result <- engine.Result{Report: result.Report.Clone()}
	_ = j.owner.Finish(result.Report) // If even the spare file cannot be written, the job reads as lost.
	outlivesFront := <-released
	if !outlivesFront {
		result.Report.Envelope.Data.ID = j.owner.Record().ID
		result.Report.Cancel(sys.Kill, "the job is over")
		s.printAlone(result.Report, nil)
	}
	s.letGo()
	s.run.FinishKilling()
	if result.Leftovers {
		j.awaitLeftovers()
	}
	close(j.gone)
	j.server.Close()
	s.stay(tidied, s.run.OutputClosed())
}

func (j *job) start(store *jobstore.Store) (err error) {
	// Taking the id may replace a finished record, which a mistyped command should not cost.
	err = sys.Promptly(func() error { return engine.Preflight(j.Spec, os.Environ()) }, nil)
	if err != nil {
		return err
	}
	info := j.info()
	info.State = envelope.StatePending
	j.owner, err = store.Create(j.Naming, info)
	if err != nil {
		return err
	}
	host := attempts.Host{Dedicated: true, OnStart: j.started}
	host.Host = engine.Host{
		Began: j.Began, Env: os.Environ(), Stdin: ipc.NoFile, Adopt: true,
		Detached: true, OwnsSignals: true, OnAlarm: j.alarm.Set,
		OnEnding: func(time.Time) { go j.owner.Update(envelope.StateStopping, 0) },
		Tap: func(stream int, raw []byte) {
			watchMemory(raw)
			j.owner.Log.Write(stream, raw)
			j.server.Notify()
		},
	}
	err = j.server.Listen(j.owner)
	if err != nil {
		j.owner.Discard()
		return err
	}
	j.run, err = attempts.Start(j.Spec, j.Policy, host)
	if err != nil {
		j.server.Close()
		j.owner.Discard()
		return err
	}
	j.server.Serve(j.owner, j)
	return nil
}

func (j *job) started(pid int, _ bool) {
	state := envelope.StateRunning
	if j.Spec.ReadyTimeout > 0 {
		state = envelope.StateStarting
	}
	j.owner.Update(state, pid)
}

// takeSignals has a signal to this process cancel the run or, later, end its leftovers.
func (j *job) takeSignals() {
	for {
		select {
		case <-j.gone:
			return
		case sig := <-j.signals:
			select {
			case <-j.run.Done():
				j.Stop(false)
			default:
				j.run.Cancel(engine.BySignal(sig))
			}
		}
	}
}

// awaitLeftovers stays with the processes that outlive the command, so that a stop still reaches them.
// Those of a background job end with its lifetime too.
func (j *job) awaitLeftovers() {
	if j.Spec.Mode == engine.Background && j.Spec.Timeout > 0 {
		end := j.Began.Add(j.Spec.Timeout)
		j.alarm.Set(end)
		lifetime := time.AfterFunc(time.Until(end), func() { j.stopLeftovers(j.Spec.Grace(j.Spec.Timeout)) })
		defer lifetime.Stop()
	}
	j.run.AwaitLeftovers(j.endLeftovers)
}

func (j *job) stopLeftovers(grace time.Duration) {
	select {
	case j.endLeftovers <- grace:
		<-j.gone
	case <-j.gone:
	}
}

// serveFront reports whether the front released the job. If the front dies first, so does a job
// that its caller does not know of.
func (j *job) serveFront() bool {
	known := false
	for o := range j.link.received {
		switch o.Kind {
		case orderKnown:
			known = true
		case orderCancel:
			j.run.Cancel(o.Cancel)
		case orderReady:
			j.link.send(notice{Kind: noticeAnswer, InTime: j.ready()})
		case orderResult:
			j.link.send(notice{Kind: noticeAnswer, Result: j.awaitResult()})
		case orderRelease:
			ipc.Release(ipc.Stdout)
			j.link.send(notice{Kind: noticeAnswer, Stays: !j.leaving.Load()})
			return true
		}
	}
	if known {
		j.ready() // Nobody is left to tell whether it is.
	} else {
		j.run.Cancel(engine.ByCallersDeath())
	}
	return known
}

// awaitResult waits a little, since a front takes a job whose record is gone to have ended.
func (j *job) awaitResult() *engine.Result {
	select {
	case result := <-j.result:
		return &result
	case <-time.After(time.Second):
		return nil
	}
}

func (j *job) ready() (inTime bool) {
	inTime = j.run.Ready()
	if inTime {
		j.owner.Update(envelope.StateRunning, 0)
	}
	return inTime
}

// Stop, View and Beat make it a [jobstore.Job].

func (j *job) Stop(force bool) {
	j.run.Cancel(engine.ByStop(force))
	if force {
		j.stopLeftovers(0)
	} else {
		j.stopLeftovers(engine.StopGrace(j.Spec.KillAfter))
	}
}

func (j *job) View(patient bool) report.View {
	view := j.run.View(patient)
	view.Report = view.Report.Trim(jobstore.MaxBudget, j.Spec.Budget, jobstore.TooLarge)
	return view
}

func (j *job) Beat() heartbeat.Beat { return j.run.Beat(time.Second) }
