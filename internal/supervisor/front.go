package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/tree"
)

// Outcome is what the front needs to know once the envelope has been delivered.
type Outcome struct {
	ExitCode int
	// Signal is the signal by which the front should end, or 0. With ToGroup its whole process group
	// should get it, as it would have if the command had not been holding the terminal.
	Signal  syscall.Signal
	ToGroup bool
	// Envelope is set if the request asked for it to be relayed.
	Envelope []byte
	lingers  bool
}

// Printed takes the result of printing the envelope. A call whose envelope did not arrive is no success.
func (o *Outcome) Printed(err error, cancelledBy func() syscall.Signal) {
	if errors.Is(err, console.ErrGaveUp) {
		o.Signal = cancelledBy()
		o.ExitCode = exitcodes.ForSignal(int(o.Signal))
	} else if err != nil && o.ExitCode == exitcodes.OK {
		o.ExitCode = exitcodes.Failure
	}
}

func (o Outcome) encode() string {
	flags := 0
	for bit, set := range []bool{o.ToGroup, o.lingers} {
		if set {
			flags |= 1 << bit
		}
	}
	return strconv.Itoa(o.ExitCode) + " " + strconv.Itoa(int(o.Signal)) + " " + strconv.Itoa(flags)
}

// shortCall is the length below which the front does not wait for the supervisor's exit, which would be
// a twentieth of the cost of a call. Otherwise it does, so that time(1) sees the command's CPU time.
const shortCall = 20 * time.Millisecond

// Front is the caller's side of a foreground run.
type Front struct {
	// Signals are passed on to the run.
	Signals chan os.Signal
	// OnBeat gets the relayed heartbeat lines.
	OnBeat func(line string)
}

// Run has the supervisor carry out a request. If the supervisor dies before it has delivered an
// envelope, Run ends the tree and returns a report for the caller to deliver instead.
func (p *Process) Run(request Request, front Front) (Outcome, *report.Report) {
	terminal := tree.OpenTerminal(request.CallerGroup)
	defer terminal.Close()
	if terminal != nil {
		signal.Notify(front.Signals, syscall.SIGTSTP)
	}
	// A server runs many trees at once, and could not tell whose orphans it had adopted.
	if !request.Relay {
		p.guardian = tree.NewGuardian()
	}
	p.link.send(sayRun, request.encode())
	p.guardian.SpareAllBut(p.pid)
	stopForwarding := p.forward(front.Signals, request)
	defer p.link.file.Close()

	orphansAreReaped := inspect.InitReaps()
	var outcome Outcome
	command, printing := 0, false
	for {
		m, alive := p.link.receive()
		switch {
		case !alive:
			stopForwarding()
			lost := p.takeOver(command, terminal)
			if printing && !request.Relay {
				return Outcome{ExitCode: exitcodes.Failure}, nil // A second envelope would garble the first.
			}
			return Outcome{}, &lost
		case m.word == sayStarted:
			command = m.number(0)
		case m.word == sayBeat:
			front.OnBeat(m.rest)
		case m.word == sayEnvelope:
			outcome.Envelope, printing = []byte(m.rest), true
		case m.word == sayDone:
			stopForwarding()
			outcome.ExitCode, outcome.Signal = m.number(0), syscall.Signal(m.number(1))
			outcome.ToGroup, outcome.lingers = m.number(2)&1 != 0, m.number(2)&2 != 0
			if outcome.lingers || orphansAreReaped && time.Since(request.Began) < shortCall {
				go p.reap()
			} else {
				p.reap()
			}
			return outcome, nil
		}
	}
}

// forward passes signals on until stop is called, which must happen before the supervisor is reaped.
// It also continues the supervisor whenever it is needed, in case something has stopped it.
func (p *Process) forward(received chan os.Signal, request Request) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		var due <-chan time.Time
		if limit := request.Spec.Timeout; limit > 0 {
			due = time.After(time.Until(request.Began.Add(limit + 50*time.Millisecond)))
		}
		for {
			select {
			case <-stopped:
				return
			case <-due:
				due = time.After(100 * time.Millisecond)
			case sig := <-received:
				p.link.send(saySignal, strconv.Itoa(int(sig.(syscall.Signal))))
				if sig == syscall.SIGTSTP {
					signals.Suspend(received)
					p.link.send(saySignal, strconv.Itoa(int(syscall.SIGCONT)))
				}
			}
			_ = syscall.Kill(p.pid, syscall.SIGCONT)
		}
	}()
	return func() { stopped <- struct{}{} }
}

// takeOver ends the tree of a supervisor that has died.
func (p *Process) takeOver(command int, terminal *tree.Terminal) report.Report {
	status := p.reap()
	how := fmt.Sprintf("exited with status %d", status.ExitStatus())
	if status.Signaled() {
		how = "was killed by " + signals.FullName(status.Signal())
	}
	gone := p.endOrphans(command)
	terminal.Reclaim()
	lost := report.Unfinished(report.Problemf(envelope.Internal, "timebox's supervisor %s; the command was ended and its output is lost", how).
		Suggest("Check what the command had done before you retry."))
	if !gone {
		lost.Warn(envelope.WarnSurvivors, "some of the command's processes could not be ended", nil)
	}
	return lost
}

func (p *Process) endOrphans(command int) (gone bool) {
	const grace = 500 * time.Millisecond
	orphans := p.guardian.Orphans(command)
	defer orphans.Close()
	return orphans.End(grace)
}
