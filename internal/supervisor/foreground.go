package supervisor

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// lastWords is how long stderr gets to take what is queued once the run is being ended.
const lastWords = 60 * time.Millisecond

func (s *supervisor) superviseForeground() {
	draft := &jobstore.Draft{Naming: s.Naming, Describe: s.info}
	if s.Keep == KeepNothing {
		draft.Discard()
	}
	result := s.runForeground(draft)
	result.Report.Unsaved = draft.Missing()
	save := s.saver(draft, &result.Report)
	if s.Delivery.Passthrough {
		result.Report.Stdout, result.Report.Stderr = nil, nil
	} else if s.Keep == KeepInstead {
		result.Report.WithholdOutput()
	}
	answer := s.handOver(result, save)

	draft.Discard()
	s.letGo()
	answer.Stays = result.HoldsOutput || result.StillDying
	s.link.send(answer)
	if s.frontLeaves {
		// Two processes of one program that exit at once slow each other, and the caller waits for the front.
		time.Sleep(3 * time.Millisecond)
	}
	if s.run != nil {
		s.run.FinishKilling()
		s.stay(draft.Tidied(), s.run.OutputClosed())
	}
}

func (s *supervisor) runForeground(draft *jobstore.Draft) engine.Result {
	host := engine.Host{
		Began: s.Began, Env: os.Environ(), Stdin: ipc.Stdin, Adopt: true, Detached: s.Relay, CallerGroup: s.CallerGroup,
		OwnsSignals: true, QuotaReserved: s.QuotaReserved, OnEnding: s.ending, OnSignal: s.sending,
		Tap: func(stream int, raw []byte) {
			watchMemory(raw)
			draft.Write(stream, raw)
			if s.Live {
				s.console.Tee(stream, raw)
			}
		},
	}
	s.console.Prepare(s.Delivery)
	if s.Spec.Timeout > 0 {
		s.console.Limit(s.Began.Add(s.Spec.Timeout + 3*lastWords))
	}
	if s.Delivery.Passthrough {
		stopWatching := s.passThrough(&host)
		defer stopWatching()
	}
	var err error
	if s.Naming.ID != "" {
		err = draft.Open() // A clash of ids must be known before the command starts.
	}
	if err == nil {
		s.run, err = attempts.Start(s.Spec, s.Policy, attempts.Host{
			Host: host, Dedicated: true, Inherited: s.Inherited, OnStart: s.started, OnRetry: s.tell,
		})
	}
	if err != nil {
		failure := report.Failure(err, s.Spec.Caller)
		failure.Envelope.Meta.TimeoutMS = units.Milliseconds(s.Spec.Timeout)
		return engine.Result{Report: failure}
	}
	rehearseResult() // The command is starting meanwhile.
	if s.Relay {
		go s.Beats.Run(s.run.Done(), s.Began, s.run, s.tell)
	} else {
		go s.console.Show(s.Beats, s.run.Done(), s.Began, s.run)
	}
	return s.attend()
}

func (s *supervisor) started(pid int, last bool) {
	n := notice{Kind: noticeStarted, PID: pid}
	if s.TellStart {
		n.Start = proc.StartOf(pid)
	}
	s.link.send(n)
	// The envelope's file may be named by its descriptor, as /dev/fd/3.
	if last && s.Delivery.File == "" {
		s.closeInherited()
	}
}

func (s *supervisor) tell(beat heartbeat.Beat) {
	switch {
	case s.Beats.Off:
	case s.Relay:
		s.link.send(notice{Kind: noticeBeat, Beat: &beat})
	default:
		s.console.Line(beat.String())
	}
}

// attend serves the run until it is over, and its live output has gone out.
func (s *supervisor) attend() engine.Result {
	over := make(chan engine.Result, 1)
	go func() {
		result := s.run.Wait()
		s.graceRuns.Store(false)
		if s.Policy.Attempts > 1 && result.Report.Envelope.Partial {
			s.console.Hurry(time.Now().Add(lastWords)) // Its signals may not have been known to be the last.
		}
		s.console.Finish(&result.Report)
		over <- result
	}()
	for orders := s.link.received; ; {
		select {
		case result := <-over:
			return result
		case sig := <-s.signals:
			s.cancel(engine.BySignal(sig))
		case o, alive := <-orders:
			switch {
			case !alive:
				orders = nil
				s.cancel(engine.ByCallersDeath())
			case o.Kind == orderCancel:
				s.cancel(o.Cancel)
			case o.Kind == orderSuspend:
				s.run.Suspend()
			case o.Kind == orderResume:
				s.run.Resume()
			}
		}
	}
}

// cancel also covers a command that has ended, and whose live output waits for a slow reader.
func (s *supervisor) cancel(c engine.Cancel) {
	s.run.Cancel(c)
	if !s.graceRuns.Load() {
		s.console.Hurry(time.Now().Add(lastWords))
	}
}

func (s *supervisor) ending(killAt time.Time) {
	s.graceRuns.Store(true)
	s.console.Hurry(killAt.Add(lastWords))
}

func (s *supervisor) sending(sig sys.Signal, program string, pid int) {
	if s.Delivery.Stable {
		pid = 0
	}
	if s.Verbose {
		s.console.Line("timebox: sending signal " + sig.Name() + " to " + text.Process(text.OneLine(program), pid))
	}
}

// passThrough connects the command's streams to ours.
func (s *supervisor) passThrough(host *engine.Host) (stopWatching func()) {
	host.Copy, host.CopyAll = [2]io.Writer{ipc.Stdout, s.console}, true
	if ipc.Stdout.Same(ipc.Stderr) {
		// One pipe keeps the order that the command would have had, and one writer knows where lines end.
		s.Spec.Merge, host.Copy[engine.Stdout] = s.Spec.Merge || !s.Spec.PTY, s.console
	}
	var stops [2]func()
	host.ReaderGone[engine.Stdout], stops[0] = ipc.Stdout.ReaderGone()
	host.ReaderGone[engine.Stderr], stops[1] = ipc.Stderr.ReaderGone()
	return func() {
		stops[0]()
		stops[1]()
	}
}

// saver returns the function that saves the output once, and gives its id or "". A record that is
// wanted in any case is saved here.
func (s *supervisor) saver(draft *jobstore.Draft, r *report.Report) func() string {
	if r.Envelope.Data == nil {
		return func() string { return "" }
	}
	whole := r.Clone()
	save := sync.OnceValue(func() string { return draft.Save(s.run.PID(), whole) })
	if s.Keep == KeepInstead || s.Naming.ID != "" {
		r.Envelope.Data.ID = save()
		if r.Envelope.Data.ID == "" {
			s.Keep = KeepIfCut // With nowhere to save it, the envelope is the only place for the output.
		}
	}
	return save
}
