package engine

import (
	"context"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// effort says how far the reading of stacks goes.
type effort struct {
	until time.Time
	// disturbs allows signals, and stopping a thread for a moment.
	disturbs bool
	// repeats allows further readings of a busy process, to see whether it gets anywhere.
	repeats bool
	// inquires allows the planning of an inquiry.
	inquires bool
	// inspector is the further time for a Node process whose memory cannot be read.
	inspector time.Duration
	// soFar, unless nil, gets the finding as it improves.
	soFar *atomic.Pointer[diagnose.Finding]
}

// heapTime is the further time that a tree's stacks may take.
func heapTime(seen *observation) time.Duration {
	if seen != nil && seen.history != nil && slices.ContainsFunc(seen.history.Latest().Processes, survey.IsSlowToRead) {
		return heapRead
	}
	return 0
}

// stackReader reads one process at a time, so that readers which hang cannot use up the threads of a
// supervisor that may be unable to start more.
type stackReader struct {
	read func(context.Context, *inspect.Process, survey.Access) (*stack.Dump, error)
	plan func(survey.Tree, context.Context, []*inspect.Process) *survey.Inquiry
	turn chan struct{}
}

func newStackReader() *stackReader {
	return &stackReader{survey.Read, survey.Tree.Plan, make(chan struct{}, 1)}
}

// dump returns at the latest when the context ends.
func (s *stackReader) dump(ctx context.Context, p *inspect.Process, access survey.Access) (*stack.Dump, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var dump *stack.Dump
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		var err error
		dump, err = s.read(ctx, p, access)
		done <- err
	}()
	select {
	case err := <-done:
		return dump, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *Run) readsStacks(seen *observation) bool {
	return seen != nil && seen.history != nil && r.spec.Stacks != StacksOff
}

// diagnoseWithStacks improves on an observation's finding. It may be called from any goroutine.
func (r *Run) diagnoseWithStacks(ctx context.Context, seen *observation, work effort) reading {
	suspects := seen.history.Suspects(seen.finding.PID)
	if len(suspects) == 0 {
		return reading{finding: seen.finding}
	}
	stacks := diagnose.Stacks{ByPID: map[int]*stack.Dump{}, Errors: map[int]error{}, Folders: folderNames(r.spec.Dir)}
	conclude := func() diagnose.Finding {
		finding := seen.history.DiagnoseWith(stacks)
		if work.soFar != nil {
			work.soFar.Store(&finding)
		}
		return finding
	}
	safe, cancel := context.WithDeadline(ctx, work.until)
	defer cancel()
	hasLine := false
	for _, p := range suspects {
		stacks.ByPID[p.PID], stacks.Errors[p.PID] = r.stacks.dump(safe, p, r.access(p, work, false))
		if !hasLine && stacks.ByPID[p.PID].HasOwnFrame() {
			hasLine = conclude().Location != ""
		}
	}
	// Only the process that the finding names has its inspector opened.
	named, allowed := suspects[0], safe
	inspects := r.spec.Stacks == StacksAll && survey.WantsInspector(stacks.Errors[named.PID])
	if inspects {
		allowed, cancel = context.WithDeadline(ctx, work.until.Add(work.inspector))
		defer cancel()
		stacks.ByPID[named.PID], stacks.Errors[named.PID] = r.stacks.dump(allowed,
			named, r.access(named, work, work.inspector > 0 || !work.disturbs))
	}
	if work.repeats && seen.finding.Kind == envelope.KindBusy && stacks.ByPID[named.PID].HasOwnFrame() {
		stacks.Later = r.readAgain(allowed, named, r.access(named, work, inspects))
	}
	var inquiry *inquiry
	if work.inquires {
		inquiry = r.planInquiry(safe, seen, stacks)
	}
	return reading{conclude(), inquiry}
}

func (r *Run) access(p *inspect.Process, work effort, inspector bool) survey.Access {
	access := survey.Access{Inspector: inspector, Attach: work.disturbs && r.spec.Signal == 0}
	if work.disturbs {
		access.Signal = func(sig sys.Signal) error { return r.tree.Handle(*p).Signal(sig) }
	}
	return access
}

// readAgain spreads its readings over a moment. Each use of the inspector adds lines to stderr, so that gets one.
func (r *Run) readAgain(ctx context.Context, p *inspect.Process, access survey.Access) (dumps []*stack.Dump) {
	const readings, gap = 3, 12 * time.Millisecond
	access.CallsOnly = true
	for len(dumps) < readings {
		select {
		case <-time.After(gap):
		case <-ctx.Done():
		}
		dump, _ := r.stacks.dump(ctx, p, access) // The first reading is enough for a line.
		if dump == nil {
			break
		}
		dumps = append(dumps, dump)
		if access.Inspector {
			break
		}
	}
	return dumps
}

// folderNames returns the command's folder as a shell would name it, and without its links.
func folderNames(dir string) []string {
	named, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	resolved, err := filepath.EvalSymlinks(named)
	if err != nil {
		return []string{named}
	}
	return []string{named, resolved}
}
