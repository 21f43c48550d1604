package python

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// printout makes a dump of the calls that the main thread has printed. It is a witness that goes by the source.
type printout struct {
	process  *inspect.Process
	files    *files
	listings stack.Listings
}

func newPrintout(target stack.Target) *printout {
	return &printout{process: target.Process(), files: newFiles(target), listings: stack.Listings{Target: target}}
}

// framesOf takes calls with the outermost first.
func (p *printout) framesOf(calls []stack.Frame) (frames []frame) {
	for _, call := range slices.Backward(calls) {
		frames = append(frames,
			frame{place: p.files.placeOf(call.Function, call.File, func() int { return call.Line })})
	}
	return frames
}

func (p *printout) explain(frames []frame, isTask bool) map[int]*stack.Dump {
	s := describe(frames, p.files, p)
	s.Main, s.ID, s.Wait = true, p.process.PID, waitOf(frames, p)
	all := []stack.Candidate{{}}
	runs := false
	for _, t := range p.process.Threads {
		if t.State == inspect.Running && t.ID == p.process.PID {
			runs = true
		} else if t.State == inspect.Running {
			// Without frames, it keeps the main thread's line from being blamed for the work.
			all = append(all, stack.Candidate{Thread: stack.Thread{ID: t.ID, Wait: stack.Running}})
		}
	}
	switch {
	case isTask && frames[0].Own:
		s.Wait = stack.Blocked // It awaits a future.
	case isTask:
		s.Wait = waitOfTask(frames[0], true)
	case s.Wait == stack.Unclear && !runs:
		s.Wait = waitInLine(p.listings.Line(frames[0].Frame))
	}
	all[0] = s.Candidate
	return map[int]*stack.Dump{
		p.process.PID: {Threads: stack.Rank(all), HiddenThreads: isTask || p.process.ThreadCount > 1},
	}
}

// waitInLine knows the calls into C that wait, which have no frame.
func waitInLine(line string) stack.Wait {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	switch {
	case strings.Contains(line, "time.sleep(") || strings.HasPrefix(line, "sleep("):
		return stack.Timed
	case strings.HasSuffix(line, ".acquire()"), strings.HasPrefix(line, "with ") &&
		strings.HasSuffix(line, ":") && !strings.Contains(line, "("):
		return stack.Blocked
	}
	return stack.Unclear
}

// waitByTimeout goes by the branch that threading has taken, or else by the call of join.
func (p *printout) waitByTimeout(frames []frame) stack.Wait {
	line := p.listings.Line(frames[0].Frame)
	switch {
	case strings.HasSuffix(line, "()"), len(frames) > 1 &&
		strings.Contains(p.listings.Line(frames[1].Frame), ".join()"):
		return stack.Blocked
	case strings.Contains(line, "timeout") && frames[0].library != join:
		return stack.Timed
	}
	return stack.Unclear
}

func (p *printout) classOf(f frame) string { return p.scopeOf(f.Frame).class }

func (*printout) pytestItem([]frame) string { return "" }

// scope is the function in which a line stands.
type scope struct {
	function, class string
	isFixture       bool
}

// scopeOf goes up through the lines that are indented less and less.
func (p *printout) scopeOf(at stack.Frame) (s scope) {
	before, from := p.listings.Around(at)
	if from == nil {
		return s
	}
	depth := stack.Indentation(from[0])
	for i, line := range slices.Backward(before) {
		words := strings.TrimPrefix(strings.TrimSpace(line), "async ")
		if words == "" || stack.HasPrefix(words, "#", ")") || stack.Indentation(line) >= depth {
			continue
		}
		depth = stack.Indentation(line)
		keyword, name, _ := strings.Cut(words, " ")
		name = name[:strings.IndexAny(name+"(", "([:")]
		switch {
		case keyword == "class" && s.function != "":
			s.class = name
			return s
		case keyword == "def" && s.function != "":
			return s
		case keyword == "def":
			s.function, s.isFixture = name, i > 0 && strings.Contains(before[i-1], "fixture")
		}
	}
	return s
}
