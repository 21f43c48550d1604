package supervisor

import (
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// supervisor is the state of the supervisor process.
type supervisor struct {
	Request
	link    *link[notice, order]
	console *console.Console
	run     *attempts.Series
	// signals are the ones that are sent to this process rather than to the front.
	signals <-chan sys.Signal
	// graceRuns is true from the first signal to the end of the run.
	graceRuns atomic.Bool
	// frontLeaves means that the front exits without waiting for this process to.
	frontLeaves bool
	// closeInherited is called once no further command needs the caller's other files.
	closeInherited func()
}

// supervisorThreads covers the clock, the pumps, the watcher and writes that may block.
const supervisorThreads = 6

// Main is the whole life of a supervisor process. It returns the exit code, which nobody relies on.
func Main(end ipc.File) int {
	signals, caught := proc.CatchCancels()
	s := &supervisor{link: newLink[notice, order](ipc.OpenLink(end)), console: console.Stderr(), signals: signals}
	s.closeInherited = sync.OnceFunc(func() { ipc.CloseInherited(s.Inherited) })
	// Another goroutine would have to wait for a thread, which is a thirtieth of a short call.
	first, alive := s.link.first()
	switch {
	case !alive && s.link.foreign, alive && first.Request == nil:
		return exitcodes.Failure
	case !alive:
		s.Began = time.Now()
		var nothing report.Report
		nothing.Cancel(sys.Kill, "nothing was started")
		s.printAlone(nothing, nil)
		return exitcodes.OK
	}
	go s.link.listen()
	s.Request = *first.Request
	// Only this one step uses the wall clock, and a jump in that cannot move the limit far.
	s.Began = time.Now().Add(-min(max(0, time.Since(s.Began)), 2*time.Second))
	proc.ReserveThreadsInTime(supervisorThreads, s.Scarce)
	<-caught
	if s.Spec.Mode.MayOutliveCall() {
		s.superviseJob()
	} else {
		s.superviseForeground()
	}
	return exitcodes.OK
}

var saveMemory = sync.OnceFunc(func() {
	debug.SetGCPercent(10)
	proc.DropIdleCode()
})

// watchMemory keeps garbage small once output floods. The heap is then mostly fixed buffers, whose
// size the collector would otherwise allow again in garbage.
func watchMemory(raw []byte) {
	if len(raw) > 64<<10 {
		saveMemory()
	}
}

// printAlone delivers the envelope of a call whose front has died.
func (s *supervisor) printAlone(r report.Report, save func() string) {
	if s.Relay {
		return
	}
	r.Envelope.Meta.DurationMS = time.Since(s.Began).Milliseconds()
	_, page := s.Delivery.Seal(r.Within(engine.Margin, s.Spec.Budget), save)
	giveUp := make(chan struct{})
	close(giveUp)
	_ = s.console.Print(s.Delivery, page, giveUp) // There is nobody left to tell.
}

// letGo drops every file that came from the caller, and the caller's folder.
func (s *supervisor) letGo() {
	ipc.Release(ipc.Stdin, ipc.Stdout, ipc.Stderr)
	s.closeInherited()
	proc.LeaveFolder()
}

// stay waits for each of the things that may outlast the call, unless this process is told to end.
func (s *supervisor) stay(until ...<-chan struct{}) {
	for _, over := range until {
		if over == nil {
			continue
		}
		select {
		case <-over:
		case <-s.signals:
			return
		}
	}
}

func (s *supervisor) realDir() string {
	dir, _ := filepath.Abs(s.Spec.Dir)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return dir
	}
	return resolved
}

// info describes the run for its record.
func (s *supervisor) info() jobstore.Info {
	dir := sys.Promptly(s.realDir, s.Spec.Dir)
	return jobstore.Info{
		Command: text.ShellJoin(s.Spec.Command), Dir: dir,
		StartedAt: s.Began, TimeoutMS: units.Milliseconds(s.Spec.Timeout),
		StopGraceMS: units.Milliseconds(max(s.Spec.KillAfter, 0)), Sandboxed: s.Sandboxed,
		Output: jobstore.NewShape(s.Delivery.MaxOutput, s.Spec.Filter, s.Spec.Select, s.Spec.Columns()),
	}
}
