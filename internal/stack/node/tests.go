package node

import (
	"cmp"
	"slices"
	"strings"

	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/text"
)

// test is one that is under way, or a hook.
type test struct {
	// name is "" for a hook that belongs to no single test.
	name string
	// function is the user's that the runner has called, or nothing if that is not known.
	function v8.Value
}

// isRunnerCode recognises the script of a runner that awaits its tests.
func isRunnerCode(script string) bool {
	return text.ContainsAny(script, "/jest-circus/", "/@vitest/runner/", "/vitest/dist/", "node:internal/test_runner/")
}

func isMocha(script string) bool { return strings.Contains(script, "/mocha/lib/") }

// isDone recognises the callback by which a test tells its runner that it is over. Mocha's has no name, and differs
// from its timeout in what it has captured.
func isDone(function v8.Value) bool {
	start := function.Start()
	return isRunnerCode(start.Script) && (start.Name == "done" || start.Name == "cb") ||
		isMocha(start.Script) && function.Variable("fn").IsObject() && !function.Variable("ms").Exists()
}

// testsIn asks each runner's own state. over means that it has run all its tests, and says so only when it exits.
func (p *process) testsIn(t *thread) (tests []test, over bool) {
	listeners := t.loop.process().Get("_events")
	for _, timer := range t.timers {
		tests = append(tests, jestTests(timer.callback)...)
	}
	tests = append(tests, vitestTests(t.loop.vitest().Get("current"))...)
	for _, listener := range each(listeners.Get("uncaughtException")) {
		_, runner := listener.Bound()
		tests = append(tests, mochaTests(runner)...)
	}
	for _, listener := range each(listeners.Get("beforeExit")) {
		if root := listener.Variable("root"); isRunnerCode(listener.Script()) && root.IsObject() {
			running, done := p.nodeTests(root)
			tests, over = append(tests, running...), done
		}
	}
	for i := range tests {
		tests[i].function = p.unwrap(tests[i].function)
	}
	return tests, over
}

// each takes the listeners of an event, which are one function or an array.
func each(listeners v8.Value) []v8.Value {
	if listeners.IsArray() {
		return slices.Collect(listeners.Elements())
	}
	return []v8.Value{listeners}
}

// unwrap finds the user's function behind bound functions and wrappers. It follows only the names that runners and
// Node give to what they wrap, since a wider search finds other functions.
func (p *process) unwrap(function v8.Value) v8.Value {
	const maxWrappers = 12
	for range maxWrappers {
		target, _ := function.Bound()
		switch script := function.Script(); {
		case p.sources.isOwn(script):
			return function
		case function.Get("listener").IsObject():
			function = function.Get("listener")
		case target.IsObject():
			function = target
		case strings.Contains(script, "/jest-each/"):
			function = function.Variable("test")
		default:
			function = cmp.Or(function.Variable("testFn"), function.Variable("fn"), function.Variable("handler"))
		}
	}
	return v8.Value{}
}

// tree is how a runner links its suites and tests.
type tree struct{ title, parent, children string }

const maxNesting = 16

// path is a test's name after those of its suites. The root has no parent, and so is left out.
func (t tree) path(node v8.Value) string {
	var names []string
	for ; node.Get(t.parent).IsObject() && len(names) < maxNesting; node = node.Get(t.parent) {
		names = slices.Insert(names, 0, node.Get(t.title).Text())
	}
	return strings.Join(names, " > ")
}

// deepest returns the nodes below a suite that fit, and have none below them that does.
func (t tree) deepest(suite v8.Value, depth int, fits func(v8.Value) bool) (found []v8.Value) {
	for child := range suite.Get(t.children).Elements() {
		if depth == maxNesting {
			break
		} else if below := t.deepest(child, depth+1, fits); len(below) > 0 {
			found = append(found, below...)
		} else if fits(child) {
			found = append(found, child)
		}
	}
	return found
}

// jestTests recognises the timer that jest sets for each test and hook.
func jestTests(callback v8.Value) []test {
	suites := tree{"name", "parent", "children"}
	if !strings.Contains(callback.Script(), "/jest-circus/") || isDone(callback) {
		return nil
	}
	called := callback.Variable("testOrHook")
	found := test{function: called.Get("fn")}
	switch called.Get("type").Text() {
	case "":
		return nil
	case "test":
		found.name = suites.path(called)
	default:
		isRunning := func(t v8.Value) bool { return t.Get("startedAt").Exists() && !t.Get("duration").Exists() }
		if running := suites.deepest(called.Get("parent"), 0, isRunning); len(running) == 1 {
			found.name = suites.path(running[0])
		}
	}
	return []test{found}
}

// vitest is the state of its worker, or nothing in any other thread.
func (l *loop) vitest() v8.Value { return l.processTimers.Global().Get("__vitest_worker__") }

func vitestTests(current v8.Value) (tests []test) {
	suites := tree{"name", "suite", "tasks"}
	isRunning := func(t v8.Value) bool {
		return t.Get("result", "state").Text() == "run" && t.Get("type").Text() == "test"
	}
	for _, running := range suites.deepest(current.Get("file"), 0, isRunning) {
		// A test outside any suite has no parent.
		found := test{name: running.Get("name").Text()}
		if outer := running.Get("suite"); outer.IsObject() && outer != running.Get("file") {
			found.name = strings.Join(append(vitestSuites(outer), found.name), " > ")
		}
		hooks := running.Get("result", "hooks")
		if hooks.Get("beforeEach").Text() != "run" && hooks.Get("afterEach").Text() != "run" {
			found.function = running.Get("context", "onTestFailed").Variable("fnMap").Lookup(running)
		}
		tests = append(tests, found)
	}
	return tests
}

func vitestSuites(suite v8.Value) (names []string) {
	for ; suite.IsObject() && suite != suite.Get("file") && len(names) < maxNesting; suite = suite.Get("suite") {
		names = slices.Insert(names, 0, suite.Get("name").Text())
	}
	return names
}

func mochaTests(runner v8.Value) []test {
	suites, called := tree{title: "title", parent: "parent"}, runner.Get("currentRunnable")
	if runner.Get("state").Text() != "running" || !called.IsObject() {
		return nil
	}
	found := test{function: called.Get("fn")}
	switch {
	case called.Get("type").Text() == "test":
		found.name = suites.path(called)
	case strings.Contains(called.Get("title").Text(), ` each" hook`):
		found.name = suites.path(called.Get("ctx", "currentTest"))
	}
	return []test{found}
}

// nodeTests is for node:test. The process that only starts the files has a test for each, whose function is Node's own.
func (p *process) nodeTests(root v8.Value) (tests []test, over bool) {
	suites := tree{"name", "parent", "subtests"}
	isOwn := func(t v8.Value) bool { return p.sources.isOwn(t.Get("fn").Script()) }
	isRunning := func(t v8.Value) bool { return t.Get("startTime").Exists() && !t.Get("endTime").Exists() && isOwn(t) }
	for _, running := range suites.deepest(root, 0, isRunning) {
		var found test
		// A suite has its own function too, which has returned by now.
		if !running.Get("buildSuite").Exists() {
			found = test{suites.path(running), running.Get("fn")}
		}
		if hook := runningHook(running, isRunning); hook.Exists() {
			found.function = hook.Get("fn")
		}
		tests = append(tests, found)
	}
	all := slices.Collect(root.Get("subtests").Elements())
	if hook := runningHook(root, isRunning); hook.Exists() && len(tests) == 0 {
		return []test{{function: hook.Get("fn")}}, false
	}
	isPending := func(t v8.Value) bool { return !t.Get("endTime").Exists() }
	return tests, slices.ContainsFunc(all, isOwn) && !slices.ContainsFunc(all, isPending)
}

func runningHook(node v8.Value, isRunning func(v8.Value) bool) v8.Value {
	for depth := 0; node.IsObject() && depth < maxNesting; depth, node = depth+1, node.Get("parent") {
		for _, occasion := range []string{"before", "beforeEach", "afterEach", "after"} {
			for hook := range node.Get("hooks", occasion).Elements() {
				if isRunning(hook) {
					return hook
				}
			}
		}
	}
	return v8.Value{}
}
