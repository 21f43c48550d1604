package python

import (
	"path"
	"slices"
	"strings"
)

// testName is the test that a thread runs, without pytest's parameters, or "". Fixtures and
// set-up methods are not tests, and their frames do not show which one they serve. It disowns the frames beneath the test.
func (h *heap) testName(frames []frame) string {
	pytest := indexOf(frames, "_pytest/runner.py:pytest_runtest_call")
	unittest := indexOf(frames, "unittest/case.py:_callTestMethod", "unittest/async_case.py:_callTestMethod")
	for i, f := range slices.Backward(frames[:max(pytest, unittest, 0)]) {
		function := unqualified(f.Function)
		if !f.Own || !strings.HasPrefix(function, "test") {
			continue
		}
		for beneath := i + 1; beneath < len(frames); beneath++ {
			frames[beneath].Own = false
		}
		file, names := h.files.relative(f.File), []string{function}
		self := h.local(f, "self")
		if self != 0 {
			h.Try(func() { names = []string{h.typeName(self), function} })
		}
		if pytest >= 0 {
			return file + "::" + strings.Join(names, "::")
		}
		module := strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ".")
		return module + "." + strings.Join(names, ".")
	}
	return ""
}
