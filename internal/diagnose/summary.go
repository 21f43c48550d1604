package diagnose

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// testTool is a test runner whose closing summary is known.
type testTool struct {
	name    string
	summary func() *regexp.Regexp
	// exitFlag makes it exit whatever its tests have left open.
	exitFlag string
	// perPackage means that it prints a summary for each package, and so is done only when it is gone.
	perPackage bool
	// inWorkers means that it never runs a test in its own event loop.
	inWorkers bool
}

var testTools = []testTool{
	{name: "pytest", summary: lazyPattern(`^=* ?(\d+ (passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?),? )+in [\d.]+ ?s`)},
	{name: "jest", summary: lazyPattern(`^(Ran all test suites|Jest did not exit|Tests: .*\d+ total$)`), exitFlag: "--forceExit"},
	{name: "vitest", summary: lazyPattern(`^Tests +\d+ (passed|failed|skipped).*\(\d+\)$`), inWorkers: true},
	{name: "mocha", summary: lazyPattern(`^\d+ (passing \(\d+\w+\)|failing)$`), exitFlag: "--exit"},
	{name: "unittest", summary: lazyPattern(`^Ran \d+ tests? in [\d.]+s$`)},
	{name: "rspec", summary: lazyPattern(`^\d+ examples?, \d+ failures?`)},
	{name: "cargo", summary: lazyPattern(`^test result: \w+\. \d+ passed`), perPackage: true},
	{name: "go", summary: lazyPattern(`^(ok|FAIL)\s+\S+\s+([\d.]+s|\(cached\))`), perPackage: true},
}

// toolOf returns the runner that a process is, or is a worker of, or nil.
func toolOf(p *inspect.Process) *testTool {
	_, script := stack.SplitCommand(p)
	_, inPackage, _ := strings.Cut(script, "node_modules/")
	names := p.Name + " " + path.Base(script) + " " + inPackage
	for i, tool := range testTools {
		if p.Name == tool.name || !tool.perPackage && survey.IsRunner(p) && strings.Contains(names, tool.name) {
			return &testTools[i]
		}
	}
	return nil
}

// summary is a test runner's closing summary that no new run has followed.
type summary struct {
	// tool is nil if there is none.
	tool *testTool
	line string
	// It was printed between these two times.
	after, by time.Duration
	// last means that hardly any output has come since.
	last bool
}

// update takes the latest output, of which the new part came between two times.
func (s *summary) update(output string, after, by time.Duration) {
	s.last = false
	for at, line := range lastLines(output, 60) {
		if opensRun(line) {
			*s = summary{}
			return
		}
		if !text.ContainsAny(line, "pass", "fail", "error", "skipped", "est", "ok ", "ok\t", "FAIL") {
			continue
		}
		i := slices.IndexFunc(testTools, func(t testTool) bool { return t.summary().MatchString(line) })
		if i < 0 {
			continue
		}
		if line != s.line {
			*s = summary{tool: &testTools[i], line: line, after: after, by: by}
		}
		// Mocha prints the details of failures after its summary.
		s.last = at <= 5 || strings.HasSuffix(line, " failing")
		return
	}
}

// opensRun recognises the banner of a package script or a test runner.
func opensRun(line string) bool {
	return strings.HasPrefix(line, "> ") && strings.Contains(line, "@") ||
		strings.Contains(line, "test session starts") ||
		stack.HasPrefix(line, "RUN  v", "=== RUN ")
}

// finished is for a tree in which all that remains was there before the tests' summary.
func (v *view) finished() *Finding {
	s := v.history.past.summary
	if s.tool == nil || len(v.leaves) == 0 || v.saysWatching() || v.rerunsTests() ||
		v.showsTest() || slices.ContainsFunc(v.all(), v.outdatesSummary) {
		return nil
	}
	all := v.all()
	wasThere := func(p *inspect.Process) bool { return s.last || v.history.bornAt(p) < s.after }
	runner := slices.IndexFunc(all, func(p *inspect.Process) bool { return toolOf(p) == s.tool && wasThere(p) })
	oldServer := slices.IndexFunc(all, func(p *inspect.Process) bool { return listens(p) && wasThere(p) })
	// Further output means that a script has gone on to other work, unless one of these can have printed it.
	if (!s.last || s.tool.perPackage) && runner < 0 && oldServer < 0 {
		return nil
	}
	if f := v.awaitedReply(); f != nil && !survey.HostsTests(f.Program) {
		return nil
	}
	host := slices.IndexFunc(all, func(p *inspect.Process) bool { return survey.HostsTests(p.Name) })
	f := found(envelope.KindFinished, all[max(host, 0)])
	switch {
	case runner >= 0:
		f.ExitFlag = s.tool.exitFlag
	case oldServer >= 0:
		f = found(envelope.KindFinished, all[oldServer])
		f.Variant = Lingering
	}
	return f
}

// Summarised returns the pid of a runner that has run its tests itself, and whose final summary is the last output, or
// 0.
func (h *History) Summarised() int {
	s, v := h.past.summary, newView(h, h.last())
	if !s.last || v.finished() == nil || s.tool.inWorkers || s.tool.perPackage {
		return 0
	}
	runners := slices.DeleteFunc(v.all(), func(p *inspect.Process) bool { return toolOf(p) != s.tool })
	if len(runners) != 1 {
		return 0
	}
	return runners[0].PID
}

// outdatesSummary reports whether a process shows that the summary was not the end: it is a runner that cannot
// have printed it, or a later step of a script.
func (v *view) outdatesSummary(p *inspect.Process) bool {
	// No program prints a summary this soon after its start, which is known only to a tick.
	const slack = 10 * time.Millisecond
	s, tool := v.history.past.summary, toolOf(p)
	isLater := func(p *inspect.Process) bool { return v.history.bornAt(p) > max(slack, s.by-slack) }
	belongs := v.inLineage(v.byPID[p.Parent], func(above *inspect.Process) bool {
		return toolOf(above) == s.tool && !isLater(above)
	})
	switch {
	case belongs:
		return false
	case isLater(p):
		return true
	case tool == nil, tool.perPackage && tool != s.tool:
		return false
	}
	return tool != s.tool || tool.perPackage || isRegular(p.File(1)) && isRegular(p.File(2))
}

func isRegular(file *inspect.File) bool { return file != nil && file.Kind == inspect.FileRegular }

// rerunsTests reports whether the runner that printed the summary is in watch mode, which it does not
// announce without a terminal.
func (v *view) rerunsTests() bool {
	s := v.history.past.summary
	if s.tool == nil {
		return false
	}
	// Outside watch mode jest complains a second after its summary.
	if s.tool.name == "jest" && strings.HasPrefix(s.line, "Ran all") && v.watcher() != nil {
		return true
	}
	return slices.ContainsFunc(v.all(), func(p *inspect.Process) bool {
		return toolOf(p) == s.tool &&
			(slices.Contains(p.Arguments, "--watch") || slices.Contains(p.Arguments, "--watchAll"))
	})
}
