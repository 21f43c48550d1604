package python

import (
	"path"
	"slices"
	"strings"
)

const pytestCall = "_pytest/runner.py:pytest_runtest_call"

var pytestPhases = []string{
	"_pytest/runner.py:pytest_runtest_setup", pytestCall, "_pytest/runner.py:pytest_runtest_teardown",
}

// pytestItem is the test that pytest is setting up, running or tearing down, without its parameters, or "".
func (h *heap) pytestItem(frames []frame) (name string) {
	phase := indexOf(frames, pytestPhases...)
	if phase < 0 {
		return ""
	}
	h.Try(func() { name = h.text(h.slot(h.local(frames[phase], "item"), "_nodeid")) })
	file, test, found := strings.Cut(name, "::")
	if !found {
		return ""
	}
	test, _, _ = strings.Cut(test, "[")
	return file + "::" + test
}

// runsItem reports whether the function of a pytest item is among the frames.
func runsItem(frames []frame, item string) bool {
	return slices.ContainsFunc(frames, func(f frame) bool {
		return f.Own && strings.HasSuffix(item, "::"+unqualified(f.Function))
	})
}

// testName is the test that a thread runs, without pytest's parameters, or "". In a fixture of pytest's it is the
// test which that serves. It disowns the frames beneath the test.
func testName(frames []frame, files *files, w witness) string {
	pytest := indexOf(frames, pytestCall)
	unittest := indexOf(frames, "unittest/case.py:_callTestMethod", "unittest/async_case.py:_callTestMethod")
	for i, f := range slices.Backward(frames[:max(pytest, unittest, 0)]) {
		function := unqualified(f.Function)
		if !f.Own || !strings.HasPrefix(function, "test") {
			continue
		}
		disown(frames[i+1:])
		file, names := files.relative(f.File), []string{function}
		if class := w.classOf(f); class != "" {
			names = []string{class, function}
		}
		if pytest >= 0 {
			return file + "::" + strings.Join(names, "::")
		}
		module := strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ".")
		return module + "." + strings.Join(names, ".")
	}
	item := w.pytestItem(frames)
	if item != "" {
		disown(frames[indexOf(frames, pytestPhases...):])
	}
	return item
}

func (h *heap) classOf(f frame) (name string) {
	if self := h.local(f, "self"); self != 0 {
		h.Try(func() { name = h.typeName(self) })
	}
	return name
}

func disown(frames []frame) {
	for i := range frames {
		frames[i].Own = false
	}
}
