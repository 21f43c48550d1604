package diagnose

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
)

const (
	maxFrames = 8
	// maxLibraryFrames is how many of the calls that the user's innermost has led to are shown.
	maxLibraryFrames = 3
)

// tellingFrames returns the frames that are worth reporting, in their order. They end with the user's outermost,
// such as the test. Where not all fit, the user's go before a library's.
func tellingFrames(thread stack.Thread) []stack.Frame {
	innermost := thread.InnermostOwn()
	if innermost < 0 {
		return thread.Frames[:min(len(thread.Frames), maxFrames)]
	}
	calls := thread.Frames[max(0, innermost-maxLibraryFrames):innermost]
	callers := withoutRecursion(thread.Frames[innermost : thread.OutermostOwn()+1])
	if len(calls)+len(callers) > maxFrames {
		callers = slices.DeleteFunc(callers, func(f stack.Frame) bool { return !f.Own })
	}
	if len(callers) > maxFrames {
		callers = slices.Delete(callers, maxFrames-1, len(callers)-1)
	}
	return slices.Concat(calls[max(0, len(calls)+len(callers)-maxFrames):], callers)
}

// withoutRecursion keeps two of a run of frames that are all the same.
func withoutRecursion(frames []stack.Frame) (kept []stack.Frame) {
	for i, frame := range frames {
		if i < 2 || frame != frames[i-1] || frame != frames[i-2] {
			kept = append(kept, frame)
		}
	}
	return kept
}
