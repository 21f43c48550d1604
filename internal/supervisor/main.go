package supervisor

import (
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// supervisor is the state of the supervisor process.
type supervisor struct {
	Request
	link    *link
	console *console.Console
	run     *engine.Run
	direct  <-chan os.Signal
	// cancelled is closed at the first cancelling signal, or the front's death.
	cancelled   chan struct{}
	cancelledBy syscall.Signal
	cancel      sync.Once
}

// Main is the whole life of a supervisor process. It returns the exit code, which nobody relies on.
// direct delivers the signals that are sent to this process rather than to the front.
func Main(linkFD int, direct <-chan os.Signal) int {
	syscall.CloseOnExec(linkFD)
	s := &supervisor{link: newLink(linkFD), console: console.Stderr(), direct: direct, cancelled: make(chan struct{})}
	// Preparing the encoder takes as long as a short command does, so the two overlap.
	go func() { _, _ = envelope.Envelope{}.Encode(false) }()

	var nothing report.Report
	m, alive := s.link.receive()
	if !alive {
		s.Began = time.Now()
		nothing.Cancel(syscall.SIGKILL, "nothing was started")
		s.finish(engine.Result{Report: nothing}, nil, nil)
		return exitcodes.OK
	}
	var err error
	if s.Request, err = decodeRequest(m.rest); err != nil {
		return exitcodes.Failure
	}
	if s.Spec.Job {
		s.superviseJob()
	} else {
		s.superviseForeground()
	}
	return exitcodes.OK
}

// signalled handles a signal that the front passed on or that this process got.
func (s *supervisor) signalled(sig syscall.Signal) {
	s.run.Signal(sig)
	if sig != syscall.SIGTSTP && sig != syscall.SIGCONT {
		s.cancel.Do(func() {
			s.cancelledBy = sig
			close(s.cancelled)
		})
	}
}

func (s *supervisor) takeDirectSignals() {
	for sig := range s.direct {
		s.signalled(sig.(syscall.Signal))
	}
}

var collectEagerly = sync.OnceFunc(func() { debug.SetGCPercent(10) })

// watchMemory keeps garbage small once output floods. The heap is then mostly fixed buffers, whose
// size the collector would otherwise allow again in garbage.
func watchMemory(raw []byte) {
	if len(raw) > 64<<10 {
		collectEagerly()
	}
}

// complete adds to a report what only the call knows.
func (s *supervisor) complete(r *report.Report) {
	r.Envelope.Meta.DurationMS = time.Since(s.Began).Milliseconds()
	for _, warning := range s.Warnings {
		r.Warn(warning.Code, warning.Message, nil)
	}
}

// finish delivers the envelope, lets go of everything that is the caller's, and tells the front.
func (s *supervisor) finish(result engine.Result, save func() string, draft *jobstore.Draft) {
	s.complete(&result.Report)
	sealed, encoded := s.console.Seal(s.Delivery, result.Report, save)
	if draft != nil {
		draft.Discard()
	}
	outcome := Outcome{ExitCode: sealed.Meta.ExitCode, Signal: result.Signal, ToGroup: result.ByTerminal, lingers: result.Lingering}
	if s.Relay {
		s.link.send(sayEnvelope, string(encoded[:len(encoded)-1]))
	} else {
		s.link.send(sayEnvelope, "")
		outcome.Printed(s.console.Print(s.Delivery, encoded, s.cancelled), func() syscall.Signal { return s.cancelledBy })
	}
	s.letGo()
	s.link.send(sayDone, outcome.encode())
}

// letGo drops every descriptor that came from the caller, and the caller's folder.
func (s *supervisor) letGo() {
	if fds.Release(0, 1, 2); s.Delivery.File != "" || s.run == nil {
		fds.CloseInherited() // Otherwise that was done while the command ran.
	}
	_ = os.Chdir("/")
}

// linger stays while leftover processes hold the command's output, or until this process is told to end.
func (s *supervisor) linger() {
	stop := make(chan struct{})
	told := make(chan os.Signal, 1)
	signal.Notify(told, syscall.SIGTERM)
	go func() {
		<-told
		close(stop)
	}()
	s.run.Linger(stop)
}

// info describes the run for its record.
func (s *supervisor) info() jobstore.Info {
	dir, _ := filepath.Abs(s.Spec.Dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	filter := s.Spec.Filter
	return jobstore.Info{
		Command: text.ShellJoin(s.Spec.Command), Dir: dir, StartedAt: time.Now(), TimeoutMS: units.Milliseconds(s.Spec.Timeout),
		Output: jobstore.Shape{
			MaxOutput: s.Delivery.MaxOutput, Select: s.Spec.Select,
			Grep: filter.Grep, Invert: filter.Invert, Head: filter.Head, Tail: filter.Tail,
		},
	}
}
