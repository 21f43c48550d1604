package ruby

import (
	"slices"
	"strings"
	"unicode"
)

// testName is the test that a thread runs, also in its hooks, or "". The frames from runner on are beneath the test.
func (h *heap) testName(frames []frame) (name string, runner int) {
	runner = slices.IndexFunc(frames, func(f frame) bool {
		return strings.HasSuffix(f.File, "/rspec/core/example.rb") || strings.HasSuffix(f.File, "/minitest/test.rb")
	})
	if runner < 0 {
		return "", len(frames)
	}
	file := frames[runner].File
	run := slices.IndexFunc(frames, func(f frame) bool { return f.File == file && f.Function == "run" })
	switch {
	case run < 0:
		return "", len(frames)
	case strings.HasSuffix(file, "/example.rb"):
		return h.exampleName(frames[run].self), runner
	}
	return h.minitestName(frames[run].self), runner
}

// exampleName is the full description in the metadata of an RSpec::Core::Example.
func (h *heap) exampleName(example uint64) (name string) {
	const metadata = 2
	h.Try(func() { name = h.text(h.lookUp(h.field(example, metadata), "full_description")) })
	return strings.TrimSpace(name)
}

// minitestName is "Class#method", or only the method if the class has no name, as that of a spec has not.
func (h *heap) minitestName(test uint64) string {
	var class, method string
	h.Try(func() { method = h.text(h.field(test, 0)) })
	if !strings.HasPrefix(method, "test_") {
		return ""
	}
	h.Try(func() {
		value := h.Word(test + classAt)
		for _, offset := range h.className {
			value = h.Word(value + offset)
		}
		class = h.text(value)
	})
	if !isConstant(class) {
		return method
	}
	return class + "#" + method
}

func isConstant(name string) bool {
	isForeign := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != ':' }
	return strings.IndexFunc(name, unicode.IsUpper) == 0 && !strings.ContainsFunc(name, isForeign)
}
