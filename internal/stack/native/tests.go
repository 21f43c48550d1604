package native

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// testOf names the test that a thread runs, as its runner would, or gives "". It disowns the main function
// that calls GoogleTest.
func testOf(t *thread, isMain bool, frames []stack.Frame) string {
	for i, frame := range frames {
		class, found := strings.CutSuffix(frame.Function, "_Test::TestBody")
		if found {
			stack.Disown(frames[i+1:])
			return googleTestName(class)
		}
		// In the library of Rust 1.94 the name is mangled in the old way, and comes out an underscore short.
		if stack.HasPrefix(frame.Function, "test::__rust_begin_short_backtrace", "test::_rust_begin_short_backtrace") {
			return rustTestName(t.Name, isMain, frames[:i])
		}
	}
	return ""
}

// googleTestName turns "ns::Suite_Name" into "Suite.Name". With more underscores, which GoogleTest
// advises against, nothing shows where the suite ends, and they all stay.
func googleTestName(class string) string {
	class = class[strings.LastIndexByte(class, ':')+1:]
	if strings.Count(class, "_") == 1 {
		return strings.Replace(class, "_", ".", 1)
	}
	return class
}

// rustTestName takes the path of the outermost function of the test, without its crate. The runner also
// names a test's thread after it, but the kernel cuts that short.
func rustTestName(threadName string, isMain bool, frames []stack.Frame) string {
	const longestThreadName = 15
	if !isMain && len(threadName) < longestThreadName {
		return threadName
	}
	for _, frame := range slices.Backward(frames) {
		if stack.HasPrefix(frame.Function, "core::", "std::", "<") {
			continue
		}
		_, name, _ := strings.Cut(frame.Function, "::")
		name, _, _ = strings.Cut(name, "::{")
		if isMain && frame.File != "" || !isMain && strings.HasPrefix(name, threadName) {
			return name
		}
		break
	}
	return ""
}

// runsRustTests is true of the thread that starts tests and waits for their results.
func runsRustTests(frames []stack.Frame) bool {
	return slices.ContainsFunc(frames, func(f stack.Frame) bool {
		return strings.HasPrefix(f.Function, "test::test_main")
	})
}
