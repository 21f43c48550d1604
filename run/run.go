// Package run runs a command under limits from a Go program, and returns timebox's envelope.
//
// It never restarts the program and writes no records. By default it leaves the program's other
// children and its signal handling alone, and so answers only for the command's process group and
// the processes that parent links lead to. See [Spec.Subreaper] for more.
//
// The program must not ignore SIGCHLD, or wait for children that it did not start itself.
package run

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/units"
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

	// Timeout is the overall limit; 0 is DefaultTimeout.
	Timeout time.Duration
	// These limits are off if 0. They work as the flags of the same names do.
	ConnectTimeout, IdleTimeout, StallTimeout time.Duration
	// Signal is the first signal; nil is TERM.
	Signal os.Signal
	// KillAfter is the grace before KILL; 0 is a quarter of the limit, between 0.5s and 5s.
	KillAfter time.Duration
	// KillLeftovers ends the processes that outlive a command that exits by itself.
	KillLeftovers bool
	// Stacks says how the line of a hang is looked for; "" is StacksSafe.
	Stacks Stacks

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

// Event is something that happened during a run.
type Event struct {
	Kind EventKind
	// PID is the command's.
	PID int
	// Beat is set for Heartbeat.
	Beat heartbeat.Beat
}

// EventKind is the class of an event. The set may grow.
type EventKind int

// The kinds of event.
const (
	Started EventKind = iota + 1
	Heartbeat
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
	host := engine.Host{Began: began, Env: s.Env, Stdin: ipc.NoFile, Adopt: s.Subreaper, Copy: [2]io.Writer{s.Stdout, s.Stderr}}
	if s.Env == nil {
		host.Env = os.Environ()
	}
	if s.Stdin != nil {
		host.Stdin = ipc.FileOf(s.Stdin)
	}
	r, err := engine.Start(spec, host)
	if err != nil {
		return result, err
	}
	defer letGo(r)
	go s.forward(ctx, r)
	if s.OnEvent != nil {
		events := make(chan struct{})
		defer func() { <-events }()
		go func() {
			defer close(events)
			s.OnEvent(Event{Kind: Started, PID: r.PID()})
			console.Schedule{Interval: s.HeartbeatInterval}.Run(r.Done(), began, r, func(beat heartbeat.Beat) {
				s.OnEvent(Event{Kind: Heartbeat, PID: r.PID(), Beat: beat})
			})
		}()
	}
	return r.Wait().Report, nil
}

// letGo stops reaping for a run as soon as nothing of it is left.
func letGo(r *engine.Run) {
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
func (s *Spec) forward(ctx context.Context, r *engine.Run) {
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

func (s *Spec) forEngine() (engine.Spec, error) {
	spec := engine.Spec{
		Command: s.Command, Dir: s.Dir, Timeout: min(max(0, s.Timeout), units.Longest),
		ConnectTimeout: min(s.ConnectTimeout, units.Longest), IdleTimeout: min(s.IdleTimeout, units.Longest),
		StallTimeout: min(s.StallTimeout, units.Longest), KillAfter: min(s.KillAfter, units.Longest),
		KillLeftovers: s.KillLeftovers, Merge: s.Merge, PTY: s.PTY, NonInteractive: s.NonInteractive,
		StepPattern: s.StepPattern, Stacks: engine.Stacks(s.Stacks), Caller: option.Go, Room: render.Format{MaxOutput: s.MaxOutput}.Room(),
	}
	if s.Timeout == 0 {
		spec.Timeout = DefaultTimeout
	}
	var known bool
	spec.Signal, known = sys.SignalOf(s.Signal)
	switch {
	case s.Signal != nil && !known:
		return spec, report.Invalid("Signal %v is not a signal of this system", s.Signal)
	case min(s.Timeout, s.KillAfter) < Never || min(s.ConnectTimeout, s.IdleTimeout, s.StallTimeout, s.HeartbeatInterval) < 0:
		return spec, report.Invalid("a duration is negative")
	case !slices.Contains([]Stacks{"", StacksOff, StacksSafe, StacksAll}, s.Stacks):
		return spec, report.Invalid("Stacks %q is not one of off, safe, all", s.Stacks)
	case spec.Room < render.SmallestBound || spec.Room > render.LargestBound:
		return spec, report.Invalid("MaxOutput %d is not between 1 KiB and 64 MiB", s.MaxOutput)
	}
	return spec, nil
}
