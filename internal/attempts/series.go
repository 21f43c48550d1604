// Package attempts takes a call through its stages under one limit: waiting for services, its lock and
// its files, and the attempts to run the command. Each attempt is a run of package engine.
package attempts

import (
	"context"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Policy says what goes around the command. The zero value runs it once, at once.
type Policy struct {
	// WaitFor has targets that package reach accepts. With them the command may be empty.
	WaitFor []string
	Lock    string
	// ReadyURL, if set, must not answer before the command starts.
	ReadyURL string
	// Token tells this call's lock from others. It is made as needed.
	Token string
	// Attempts is the most that are made, or 0 if no retries were asked for.
	Attempts   int
	RetryDelay time.Duration
	RetryOn    RetryOn
	// StartTimeout bounds the wait for the first attempt where the spec has no ReadyTimeout to do that.
	StartTimeout time.Duration
}

// Waits reports whether the command may have to wait for its start.
func (p Policy) Waits() bool { return len(p.WaitFor) > 0 || p.Lock != "" }

// Host connects a series to the process that it runs in. Its functions must not block.
type Host struct {
	engine.Host
	// Dedicated means that all this process's descendants are the command's.
	Dedicated bool
	// Inherited are the files beside stdin that the command gets from a dedicated host.
	Inherited []ipc.File
	// OnStart reports each attempt. last means that no other can follow.
	OnStart func(pid int, last bool)
	// OnRetry reports that an attempt has failed and another will follow.
	OnRetry func(heartbeat.Beat)
}

// Series is a call under way. Its methods may be called from any goroutine.
type Series struct {
	spec   engine.Spec
	policy Policy
	host   Host
	// interrupted ends at the first cancel.
	interrupted context.Context
	interrupt   context.CancelFunc
	done        chan struct{}
	result      engine.Result
	suspension  suspension
	files       files

	// These belong to the goroutine that runs the series.
	namedLock *namedLock
	inputs    inputs
	journal   journal

	mu     sync.Mutex
	cancel engine.Cancel
	// current is the latest attempt, if there is one, and attempt its number.
	current *engine.Run
	attempt int
	// past is what the attempts before it have left.
	past past
	// waiting is nil while an attempt runs.
	waiting func() wait
}

// wait is what a series is doing while no attempt runs.
type wait struct {
	// doing completes "it is ...".
	doing     string
	diagnosis envelope.Diagnosis
}

// Start begins the series. If it fails, nothing was started. A command that need not wait has been started when it
// returns.
func Start(spec engine.Spec, policy Policy, host Host) (*Series, error) {
	s := &Series{spec: spec, policy: policy, host: host, done: make(chan struct{})}
	s.files.command = spec.Program(host.Env)
	s.interrupted, s.interrupt = context.WithCancel(context.Background())
	if policy.Attempts > 1 {
		s.openInputs()
	}
	gates, err := s.gates()
	if err == nil && len(gates) == 0 {
		_, err = s.startAttempt()
	} else if err == nil {
		s.waiting = gates[0].wait
	}
	if err != nil {
		s.release()
		return nil, err
	}
	go s.run(gates)
	return s, nil
}

func (s *Series) run(gates []gate) {
	result, passed := s.pass(gates)
	if passed {
		result = s.retry()
	}
	s.result = result
	if !result.StillDying {
		s.release()
	}
	close(s.done)
}

func (s *Series) release() {
	s.interrupt()
	s.namedLock.give()
	s.inputs.close()
}

// stage returns the attempt that runs, or else what is waited for.
func (s *Series) stage() (*engine.Run, func() wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		return nil, s.waiting
	}
	return s.current, nil
}

func (s *Series) setWaiting(waiting func() wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = waiting
}

// latest returns nil if nothing has been started.
func (s *Series) latest() *engine.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// PID is that of the latest attempt, or 0.
func (s *Series) PID() int {
	if run := s.latest(); run != nil {
		return run.PID()
	}
	return 0
}

// Done is closed when the result is there.
func (s *Series) Done() <-chan struct{} { return s.done }

// Wait returns the result. Its envelope has no data if nothing was started.
func (s *Series) Wait() engine.Result {
	<-s.done
	return s.result
}

// Cancel ends the series.
func (s *Series) Cancel(cancel engine.Cancel) {
	s.mu.Lock()
	if s.cancel.Reason == 0 || cancel.Reason != engine.Signalled {
		s.cancel = cancel
	}
	run := s.current
	s.mu.Unlock()
	s.interrupt()
	if run != nil {
		run.Cancel(cancel)
	}
}

// cancelled makes a result say that the series was cancelled while no attempt ran.
func (s *Series) cancelled(result engine.Result, consequence string) engine.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	result.Cancel = s.cancel
	s.cancel.Describe(&result.Report, consequence)
	return result
}

// Suspend stops the attempt that runs, and holds back the next.
func (s *Series) Suspend() {
	s.suspension.shut.Store(true)
	s.withRun((*engine.Run).Suspend)
}

// Resume undoes Suspend.
func (s *Series) Resume() {
	s.suspension.shut.Store(false)
	s.withRun((*engine.Run).Resume)
}

func (s *Series) withRun(action func(*engine.Run)) {
	if run := s.latest(); run != nil {
		action(run)
	}
}

// Ready is [engine.Run.Ready].
func (s *Series) Ready() (inTime bool) {
	s.withRun(func(run *engine.Run) { inTime = run.Ready() })
	return inTime
}

// The methods below wait for the result, and then act on the last attempt.

// FinishKilling also gives up the lock, if that had to wait for the tree's end.
func (s *Series) FinishKilling() {
	if s.Wait().StillDying {
		s.latest().FinishKilling()
		s.release()
	}
}

// AwaitLeftovers is [engine.Run.AwaitLeftovers].
func (s *Series) AwaitLeftovers(end <-chan time.Duration) {
	<-s.done
	s.withRun(func(run *engine.Run) { run.AwaitLeftovers(end) })
}

// OutputClosed is [engine.Run.OutputClosed]. It is nil if nothing was started.
func (s *Series) OutputClosed() (closed <-chan struct{}) {
	<-s.done
	s.withRun(func(run *engine.Run) { closed = run.OutputClosed() })
	return closed
}

// Close is [engine.Run.Close].
func (s *Series) Close() {
	<-s.done
	s.withRun((*engine.Run).Close)
}

func (s *Series) failed(err error) engine.Result {
	return engine.Result{Report: report.Failure(err, s.spec.Caller)}
}
