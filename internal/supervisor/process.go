package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
)

// Process is the front's hold on a supervisor.
type Process struct {
	child    *proc.Child
	guardian *proc.Guardian
	link     *link[order, notice]
	began    time.Time
	// hounded means that we killed it because something kept stopping it.
	hounded atomic.Bool
	// initReaps means that it need not be waited for.
	initReaps bool
	// over means that it has been told to finish, or is dead.
	over bool
}

// LinkIn returns the link if args are those of a supervisor.
func LinkIn(args []string) (ipc.File, bool) {
	if len(args) != 2 {
		return ipc.NoFile, false
	}
	digits, isSupervisor := strings.CutPrefix(args[1], proc.SupervisorFlag)
	number, err := strconv.Atoi(digits)
	return ipc.File(number), isSupervisor && err == nil
}

// start starts a supervisor for a request, and does not send that yet. Only the one of a foreground
// run on the command line shares the caller's stdio and session. That of a job keeps stdout until it
// is released, so that it can still print an envelope if this process is killed.
func start(request *Request) (*Process, error) {
	command := proc.Command{
		Env: os.Environ(), Stdio: [3]ipc.File{ipc.Stdin, ipc.Stdout, ipc.Stderr}, Placement: proc.NewGroup,
	}
	detached := request.Relay || request.Spec.Mode.MayOutliveCall()
	if detached {
		null, err := ipc.OpenNull()
		if err != nil {
			return nil, fmt.Errorf("cannot open %s: %w", os.DevNull, err)
		}
		defer null.Close()
		command.Stdio, command.Placement = [3]ipc.File{null, null, null}, proc.NewSession
		if !request.Relay {
			command.Stdio[ipc.Stdout] = ipc.Stdout
		}
	}
	ours, theirs, err := ipc.NewLink()
	if err != nil {
		return nil, fmt.Errorf("cannot start timebox's second process: %w", err)
	}
	defer theirs.Close()
	command.Args, command.Pass = []string{"timebox", proc.SupervisorFlag + strconv.Itoa(int(theirs))}, theirs
	p := &Process{began: request.Began}
	for _, command.Path = range proc.OwnPrograms() {
		p.child, p.guardian, err = proc.StartGuarded(command, !detached)
		if !errors.Is(err, fs.ErrNotExist) && !proc.IsDenied(err) {
			break
		}
	}
	if err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("cannot start timebox's second process: %w", err)
	}
	request.Scarce, request.Inherited = proc.ProcessesAreScarce(), ipc.Inherited()
	request.TellStart = p.guardian.NeedsStart()
	go p.keepAwake()
	p.link = newLink[order, notice](ours)
	go p.link.listen()
	return p, nil
}

// keepAwake continues the supervisor whenever something stops it. One that is stopped again and again
// cannot keep time, and is killed so that the front takes over.
func (p *Process) keepAwake() {
	const maxStops, span = 20, 200 * time.Millisecond
	stops, since := 0, time.Now()
	for {
		select {
		case <-p.child.Done():
			return
		case <-p.child.Changed():
		}
		if p.child.TakeStop() == 0 {
			continue
		}
		if time.Since(since) > span {
			stops, since = 0, time.Now()
		}
		stops++
		if stops > maxStops {
			p.hounded.Store(true)
			_ = p.child.Handle().Signal(sys.Kill)
		}
		p.child.Continue()
	}
}

// awaitAnswer reports false if the supervisor is gone or takes too long.
func (p *Process) awaitAnswer(expired <-chan time.Time) (notice, bool) {
	for {
		select {
		case n, alive := <-p.link.received:
			if !alive || n.Kind == noticeAnswer {
				return n, alive
			}
		case <-expired:
			return notice{}, false
		}
	}
}

// letGo ends the link and, unless the supervisor stays, gives it a moment to exit.
func (p *Process) letGo(stays bool) {
	p.over = true
	p.link.close()
	p.child.Release()
	if !stays {
		p.awaitExit()
	}
}

func (p *Process) awaitExit() {
	select {
	case <-p.child.Done():
	case <-time.After(100 * time.Millisecond):
	}
}

// death says how the supervisor ended, once its link has. It may still have to be made to.
func (p *Process) death() string {
	p.awaitExit()
	_ = p.child.Handle().Signal(sys.Kill)
	p.awaitExit()
	exit, _ := p.child.Exit()
	switch {
	case p.hounded.Load():
		return "kept being stopped by a signal"
	case exit.Signal != 0:
		return "was killed by " + exit.Signal.String()
	}
	return "exited with status " + strconv.Itoa(exit.Code)
}

// neverReady is the problem of a supervisor that did not get as far as reading its request.
func (p *Process) neverReady() *report.Problem {
	how := p.death()
	p.letGo(false)
	if p.link.foreign {
		how = "is of another version"
	}
	return report.Problemf(envelope.Internal, "timebox's second process %s; nothing was started", how).
		Suggest("If timebox was upgraded while it ran as a server, start that again.")
}

// endOrphans ends the tree of a supervisor that has died, and reports whether it is gone.
func (p *Process) endOrphans() bool {
	const grace = 500 * time.Millisecond
	orphans := p.guardian.Orphans()
	defer orphans.Close()
	return orphans.End(grace, proc.KillTime) == nil
}
