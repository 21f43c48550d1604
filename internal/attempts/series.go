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
func (r Policy) Waits() bool { return len(r.WaitFor) > 0 || r.Lock != "" }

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
	c := &Series{spec: spec, policy: policy, host: host, done: make(chan struct{})}
	c.files.command = spec.Program(host.Env)
	c.interrupted, c.interrupt = context.WithCancel(context.Background())
	if policy.Attempts > 1 {
		c.openInputs()
	}
	gates, err := c.gates()
	if err == nil && len(gates) == 0 {
		_, err = c.startAttempt()
	} else if err == nil {
		c.waiting = gates[0].wait
	}
	if err != nil {
		c.release()
		return nil, err
	}
	go c.run(gates)
	return c, nil
}

func (c *Series) run(gates []gate) {
	result, passed := c.pass(gates)
	if passed {
		result = c.retry()
	}
	c.result = result
	if !result.StillDying {
		c.release()
	}
	close(c.done)
}

func (c *Series) release() {
	c.interrupt()
	c.namedLock.give()
	c.inputs.close()
}

// stage returns the attempt that runs, or else what is waited for.
func (c *Series) stage() (*engine.Run, func() wait) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting != nil {
		return nil, c.waiting
	}
	return c.current, nil
}

func (c *Series) setWaiting(waiting func() wait) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = waiting
}

// latest returns nil if nothing has been started.
func (c *Series) latest() *engine.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// PID is that of the latest attempt, or 0.
func (c *Series) PID() int {
	if run := c.latest(); run != nil {
		return run.PID()
	}
	return 0
}

// Done is closed when the result is there.
func (c *Series) Done() <-chan struct{} { return c.done }

// Wait returns the result. Its envelope has no data if nothing was started.
func (c *Series) Wait() engine.Result {
	<-c.done
	return c.result
}

// Cancel ends the series.
func (c *Series) Cancel(cancel engine.Cancel) {
	c.mu.Lock()
	if c.cancel.Reason == 0 || cancel.Reason != engine.Signalled {
		c.cancel = cancel
	}
	run := c.current
	c.mu.Unlock()
	c.interrupt()
	if run != nil {
		run.Cancel(cancel)
	}
}

// cancelled makes a result say that the series was cancelled while no attempt ran.
func (c *Series) cancelled(result engine.Result, consequence string) engine.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	result.Cancel = c.cancel
	c.cancel.Describe(&result.Report, consequence)
	return result
}

// Suspend stops the attempt that runs, and holds back the next.
func (c *Series) Suspend() {
	c.suspension.shut.Store(true)
	c.withRun((*engine.Run).Suspend)
}

// Resume undoes Suspend.
func (c *Series) Resume() {
	c.suspension.shut.Store(false)
	c.withRun((*engine.Run).Resume)
}

func (c *Series) withRun(action func(*engine.Run)) {
	if run := c.latest(); run != nil {
		action(run)
	}
}

// Ready is [engine.Run.Ready].
func (c *Series) Ready() (inTime bool) {
	c.withRun(func(run *engine.Run) { inTime = run.Ready() })
	return inTime
}

// The methods below wait for the result, and then act on the last attempt.

// FinishKilling also gives up the lock, if that had to wait for the tree's end.
func (c *Series) FinishKilling() {
	if c.Wait().StillDying {
		c.latest().FinishKilling()
		c.release()
	}
}

// AwaitLeftovers is [engine.Run.AwaitLeftovers].
func (c *Series) AwaitLeftovers(end <-chan time.Duration) {
	<-c.done
	c.withRun(func(run *engine.Run) { run.AwaitLeftovers(end) })
}

// OutputClosed is [engine.Run.OutputClosed]. It is nil if nothing was started.
func (c *Series) OutputClosed() (closed <-chan struct{}) {
	<-c.done
	c.withRun(func(run *engine.Run) { closed = run.OutputClosed() })
	return closed
}

// Close is [engine.Run.Close].
func (c *Series) Close() {
	<-c.done
	c.withRun((*engine.Run).Close)
}

func (c *Series) failed(err error) engine.Result {
	return engine.Result{Report: report.Failure(err, c.spec.Caller)}
}
