// Package run runs a command under limits from a Go program, and returns timebox's envelope.
//
// It never restarts the program and writes no records; only [Spec.Lock] makes a file. By default it leaves the
// program's other children and its signal handling alone, and so answers only for the command's process group and the
// processes that parent links lead to. See [Spec.Subreaper] for more.
//
// The program must not ignore SIGCHLD, or wait for children that it did not start itself.
package run

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// DefaultTimeout is the overall limit of a Spec that names none.
const DefaultTimeout time.Duration = engine.DefaultTimeout

// Never switches off Spec.Timeout or Spec.KillAfter, whose zero values mean the defaults.
const Never time.Duration = engine.Never

// Spec says what to run. Only Command is required.
type Spec struct {
	// Command is the program, looked up as a shell would, and its arguments.
	Command []string
	Dir     string
	// Env is the command's environment; nil is this process's.
	Env []string
	// Stdin is empty if nil.
	Stdin *os.File
	// Stdout and Stderr, if not nil, get a copy of the raw output, each from its own goroutine.
	// A slow writer slows the command. A Write that is still blocked shortly after the limit is left behind.
	Stdout, Stderr io.Writer

	// Timeout is the overall limit; 0 is DefaultTimeout. With no limit at all in the Spec, a test run that can never
	// go on ends early, as STALLED.
	Timeout time.Duration
	// These limits are off if 0. They work as the flags of the same names do.
	ConnectTimeout, IdleTimeout, StallTimeout time.Duration
	// MaxMemory bounds the memory of the whole tree, in bytes; 0 is no bound.
	MaxMemory int64
	// Signal is the first signal; nil is TERM, but INT for the tools that clean up only on Ctrl-C.
	Signal os.Signal
	// KillAfter is the grace before KILL; 0 is a quarter of the limit, between 0.5s and 5s.
	KillAfter time.Duration
	// KillLeftovers ends the processes that outlive a command that exits by itself.
	KillLeftovers bool
	// Stacks says how the line of a hang is looked for; "" is StacksSafe.
	Stacks Stacks

	// WaitFor has services, as HOST:PORT or an http(s) URL, that must be up before the command starts.
	// With them, Command may be empty.
	WaitFor []string
	// Lock names a turn that the user's calls take one at a time, from Go or not.
	Lock string
	// Retries is how many more times a command that fails may be run. Stdout and Stderr get every attempt's output.
	Retries int
	// RetryDelay is the first pause between attempts; 0 is 1s, and Never is none. AttemptTimeout limits each, if it is
	// not 0.
	RetryDelay, AttemptTimeout time.Duration
	// RetryOn says what is retried, and RetryOnStatuses adds exit statuses to that. With neither, all is.
	RetryOn         RetryOn
	RetryOnStatuses []int

	// MaxOutput bounds the encoded envelope, from 1 KiB to 64 MiB; 0 is 8000 bytes, or 24000 on success.
	MaxOutput int
	// These work as the flags of the same names do.
	Merge, PTY, NonInteractive bool
	StepPattern                string

	// Subreaper makes this process, on Linux and for good, the parent of the command's orphans, so that
	// none escapes a kill. Run then reaps every child of this process, and takes those that appear
	// while it runs for the command's: set it only in a program that starts children through Run alone.
	Subreaper bool
	// Signals cancels the run with the first signal that it delivers, which is passed on to the tree.
	Signals <-chan os.Signal

	// OnEvent, if not nil, is called from one goroutine other than Run's, and never after Run has
	// returned. A slow callback delays the return but not the limits.
	OnEvent func(Event)
	// HeartbeatInterval fixes the rate of heartbeat events; 0 backs off.
	HeartbeatInterval time.Duration
}

// Stacks works as the flag --stacks does.
type Stacks string

// The choices.
const (
	StacksOff  = Stacks(engine.StacksOff)
	StacksSafe = Stacks(engine.StacksSafe)
	StacksAll  = Stacks(engine.StacksAll)
)

// RetryOn is a set of the ways in which an attempt can fail, as the flag --retry-on names them.
type RetryOn uint8

// The ways, to be joined with |.
const (
	RetryOnFailure = RetryOn(attempts.Failure)
	RetryOnTimeout = RetryOn(attempts.Timeout)
	RetryOnConnect = RetryOn(attempts.Connect)
)

// Run runs the command and returns when it has ended or its tree is gone. Every outcome, a bad spec
// included, is an envelope. Cancelling ctx ends the tree as a TERM to timebox would.
func Run(ctx context.Context, spec Spec) envelope.Envelope {
	began := time.Now()
	format := render.Format{MaxOutput: spec.MaxOutput, Caller: option.Go}
	result, err := spec.run(ctx, began)
	if err != nil {
		result, format = report.Failure(err, option.Go), render.Format{}
	}
	result.Envelope.Meta.DurationMS = time.Since(began).Milliseconds()
	fitted, _ := render.Fit(result, format, nil)
	return fitted
}

func (s *Spec) run(ctx context.Context, began time.Time) (result report.Report, err error) {
	spec, err := s.forEngine()
	if err != nil {
		return result, err
	}
	if ctx.Err() != nil {
		result.Cancel(sys.Terminate, "nothing was started")
		return result, nil
	}
	host := engine.Host{
		Began: began, Env: s.Env, Stdin: ipc.NoFile, Adopt: s.Subreaper, Copy: [2]io.Writer{s.Stdout, s.Stderr},
	}
	if s.Env == nil {
		host.Env = os.Environ()
	}
	if s.Stdin != nil {
		host.Stdin = ipc.FileOf(s.Stdin)
	}
	policy, err := s.policy(&spec)
	if err != nil {
		return result, err
	}
	events := newEvents(s.OnEvent)
	defer events.close()
	r, err := attempts.Start(spec, policy, attempts.Host{Host: host, OnStart: events.started, OnRetry: events.beat})
	if err != nil {
		return result, err
	}
	defer letGo(r)
	go s.forward(ctx, r)
	if s.OnEvent != nil {
		console.Schedule{Interval: s.HeartbeatInterval}.Run(r.Done(), began, r, events.beat)
	}
	return r.Wait().Report, nil
}

// letGo stops reaping for a run as soon as nothing of it is left.
func letGo(r *attempts.Series) {
	result := r.Wait()
	if !result.HoldsOutput && !result.StillDying {
		r.Close()
		return
	}
	go func() {
		r.FinishKilling()
		<-r.OutputClosed()
		r.Close()
	}()
}

// forward passes cancellation and signals on to the run until it is over.
func (s *Spec) forward(ctx context.Context, r *attempts.Series) {
	for cancelled, signals := ctx.Done(), s.Signals; ; {
		select {
		case <-r.Done():
			return
		case <-cancelled:
			cancelled = nil
			r.Cancel(engine.BySignal(sys.Terminate))
		case received, open := <-signals:
			sig, known := sys.SignalOf(received)
			if known && sig.Cancels() {
				r.Cancel(engine.BySignal(sig))
			} else if !open {
				signals = nil
			}
		}
	}
}
