package supervisor

import (
	"errors"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/units"
)

// Front is the caller's side of a foreground run.
type Front struct {
	// Signals cancel the run.
	Signals <-chan sys.Signal
	// OnBeat gets the heartbeats of a relayed run.
	OnBeat func(heartbeat.Beat)
}

// frontThreads is enough for the little that a front does while the command runs.
const frontThreads = 3

// Run carries out a foreground run. Unless the Process is nil, its supervisor still has the output
// and the caller's stdout, and waits for Print or Close. If it died, the tree has been ended.
func Run(request Request, front Front) (engine.Result, *Process) {
	p, err := start(&request)
	if err != nil {
		return engine.Result{Report: report.Failure(err, request.Spec.Caller)}, nil
	}
	releaseLock := request.Policy.Reserve()
	defer releaseLock()
	terminal := proc.OpenTerminal(request.CallerGroup)
	defer terminal.Close()
	suspender := terminal.CatchSuspend()
	// All this costs nothing, since the supervisor is still starting.
	if !request.Relay {
		proc.ReserveThreadsInTime(frontThreads, request.Scarce)
	}
	mayBeWaiting := request.Policy.Waits()
	releaseQuota := func() {}
	// A command that starts later, or again, asks for itself.
	if !mayBeWaiting && request.Policy.Attempts <= 1 {
		releaseQuota, request.QuotaReserved = ipc.ReserveQuota()
		defer releaseQuota()
	}
	p.link.send(order{Kind: orderRun, Request: &request})
	rehearse()
	p.initReaps = proc.InitReaps()
	for {
		select {
		case sig := <-front.Signals:
			p.link.send(order{Kind: orderCancel, Cancel: engine.BySignal(sig)})
		case <-suspender:
			p.link.send(order{Kind: orderSuspend})
			suspender.Suspend()
			p.link.send(order{Kind: orderResume})
		case n, alive := <-p.link.received:
			switch {
			case !alive:
				return engine.Result{Report: p.takeOver(&request, terminal, mayBeWaiting)}, nil
			case n.Kind == noticeStarted:
				mayBeWaiting = false
				releaseQuota()
				p.guardian.Started(n.PID, n.Start)
			case n.Kind == noticeBeat:
				front.OnBeat(*n.Beat)
			case n.Kind == noticeResult:
				return *n.Result, p
			}
		}
	}
}

// rehearseResult encodes a result, since the codec's first use of each type takes as long as a short command does.
// Doing that while the command starts saves about a twentieth of a call of true.
func rehearseResult() (result engine.Result, encoded []byte) {
	result = engine.Result{Report: report.Success(&envelope.Data{Process: envelope.Process{Exit: &envelope.Exit{}}})}
	result.Report.Stdout = &excerpt.Excerpt{}
	encoding, _ := codec()
	encoded, _ = encoding.Marshal(notice{Result: &result})
	return result, encoded
}

// rehearse does the same for the front's part, which is to decode and render one.
var rehearse = sync.OnceFunc(func() {
	result, encoded := rehearseResult()
	_, decoding := codec()
	_ = decoding.Unmarshal(encoded, new(notice))
	render.Fit(result.Report, render.Format{}, nil)
})

// takeOver ends the tree of a supervisor that has died.
func (p *Process) takeOver(request *Request, terminal *proc.Terminal, mayBeWaiting bool) report.Report {
	if !p.link.greeted {
		return report.Failure(p.neverReady(), request.Spec.Caller)
	}
	how := p.death()
	gone := p.endOrphans()
	p.letGo(false)
	terminal.Reclaim()
	consequence := "the command was ended and its output is lost"
	if !gone {
		consequence = "the command's output is lost"
	} else if mayBeWaiting {
		consequence = "the command had not been seen to start"
	}
	lost := report.Unfinished(report.Problemf(envelope.Internal, "timebox's second process %s; %s", how, consequence).
		Suggest("Check what the command had done before you retry."))
	lost.Envelope.Meta.TimeoutMS = units.Milliseconds(request.Spec.Timeout)
	if !gone {
		lost.Warn(envelope.WarnSurvivors, "some of the command's processes could not be ended", nil)
	}
	return lost
}

// Save keeps the run's output in a record, and returns its id or "". A nil Process saves nothing.
func (p *Process) Save() string {
	if p == nil {
		return ""
	}
	p.link.send(order{Kind: orderSave})
	answer, _ := p.awaitAnswer(nil)
	return answer.ID
}

// ErrGone means that a supervisor died before it was given anything to print.
var ErrGone = errors.New("timebox's second process is gone")

// Print has the supervisor print the page, as [console.Console.Print] would, and finish. Only one of
// the two processes may print if there is to be exactly one envelope whenever this one is killed.
func (p *Process) Print(page render.Page, giveUp <-chan struct{}) error {
	if _, dead := p.child.Exit(); dead {
		p.letGo(false)
		return ErrGone
	}
	printed := make(chan struct{})
	defer close(printed)
	// The wait for its exit lets time(1) see the command's CPU time. That would be a tenth of a short call.
	const shortCall = 20 * time.Millisecond
	leaves := time.Since(p.began) < shortCall && p.initReaps
	p.link.send(order{Kind: orderPrint, Page: page, Leaves: leaves})
	go func() {
		select {
		case <-giveUp:
			p.link.send(order{Kind: orderCancel})
		case <-printed:
		}
	}()
	answer, answered := p.awaitAnswer(nil)
	p.letGo(answer.Stays || leaves)
	switch {
	case answer.GaveUp:
		return console.ErrGaveUp
	case answer.NotWritten || !answered:
		return console.ErrNotWritten
	}
	return nil
}

// Close lets the supervisor finish without printing. It does nothing after Print, or to a nil Process.
func (p *Process) Close() {
	if p != nil && !p.over {
		_ = p.Print(render.Page{}, nil) // There is nothing that could fail to arrive.
	}
}
