package supervisor

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// lastWords is how long stderr gets to take what is queued once the run is being ended.
const lastWords = 60 * time.Millisecond

func (s *supervisor) superviseForeground() {
	host := engine.Host{Began: s.Began, Env: os.Environ(), Adopt: true, CallerGroup: s.CallerGroup, OnSignal: s.sending}
	if s.Spec.Timeout > 0 {
		s.console.Limit(s.Began.Add(s.Spec.Timeout + 3*lastWords))
	}
	stopWatching := s.passThrough(&host)
	draft, err := s.newDraft()
	host.Tap = func(stream int, raw []byte) {
		watchMemory(raw)
		if draft != nil {
			draft.Write(stream, raw)
		}
		if s.Live {
			s.console.Live(raw)
		}
	}
	if err == nil {
		s.run, err = engine.Start(s.Spec, host)
	}
	result := engine.Result{}
	if err == nil {
		result = s.attend()
	} else {
		result.Report = report.Failure(err)
		result.Report.Envelope.Meta.TimeoutMS = units.Milliseconds(s.Spec.Timeout)
	}
	stopWatching()
	save := s.saver(draft, &result.Report)
	if s.Delivery.Passthrough || s.Keep == KeepInstead {
		result.Report.Stdout, result.Report.Stderr = nil, nil
	}
	s.finish(result, save, draft)
	if result.Lingering {
		s.linger()
	}
}

// attend serves the run until it is over.
func (s *supervisor) attend() engine.Result {
	s.link.send(sayStarted, strconv.Itoa(s.run.PID()))
	go s.takeDirectSignals()
	if s.Delivery.File == "" { // It may be named by its descriptor, as /dev/fd/3.
		fds.CloseInherited()
	}
	go func() {
		for m, alive := s.link.receive(); alive; m, alive = s.link.receive() {
			s.signalled(syscall.Signal(m.number(0)))
		}
		s.signalled(syscall.SIGKILL)
	}()
	if s.Relay {
		go s.Pulse.Run(s.run.Done(), s.Began, s.run, func(beat heartbeat.Beat) { s.link.send(sayBeat, beat.String()) })
	} else {
		go s.console.Show(s.Pulse, s.run.Done(), s.Began, s.run)
	}
	return s.run.Wait()
}

// sending is called for each signal to the tree.
func (s *supervisor) sending(sig syscall.Signal, pid int, killAt time.Time) {
	s.console.Hurry(killAt.Add(lastWords))
	if s.Spec.Stable {
		pid = 0
	}
	if s.Verbose {
		s.console.Line("timebox: sending signal " + signals.Name(sig) + " to " + text.Process(text.OneLine(filepath.Base(s.Spec.Command[0])), pid))
	}
}

// passThrough connects the command's streams to ours, if that was asked for.
func (s *supervisor) passThrough(host *engine.Host) (stopWatching func()) {
	if !s.Delivery.Passthrough {
		return func() {}
	}
	host.Copy = [2]io.Writer{fds.Writer(1), s.console}
	if fds.Same(1, 2) {
		// One pipe keeps the order that the command would have had, and one writer knows where lines end.
		s.Spec.Merge, host.Copy[engine.Stdout] = s.Spec.Merge || !s.Spec.PTY, s.console
	}
	var stops [2]func()
	for stream := range stops {
		host.ReaderGone[stream], stops[stream] = fds.ReaderGone(stream + 1)
	}
	return func() {
		stops[0]()
		stops[1]()
	}
}

func (s *supervisor) newDraft() (*jobstore.Draft, error) {
	if s.Keep == KeepNothing {
		return nil, nil
	}
	draft := &jobstore.Draft{Naming: s.Naming, Info: s.info()}
	if s.Naming.ID != "" {
		return draft, draft.Open()
	}
	return draft, nil
}

// saver returns the function with which fitting saves the output, or nil. A record that is wanted
// in any case is saved here.
func (s *supervisor) saver(draft *jobstore.Draft, r *report.Report) func() string {
	if draft == nil || s.run == nil {
		return nil
	}
	whole := *r
	save := sync.OnceValue(func() string { return draft.Save(s.run.PID(), whole) })
	if s.Keep == KeepInstead || s.Naming.ID != "" {
		// With nowhere to save it, the envelope is the only place for the output.
		if r.Envelope.Data.ID = save(); r.Envelope.Data.ID == "" {
			s.Keep = KeepIfCut
		}
	}
	return save
}
