package php

import (
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

func (h *heap) explain(frames []frame, target stack.Target) *stack.Dump {
	if len(frames) == 0 {
		return &stack.Dump{}
	}
	c := stack.Candidate{Main: true, Thread: stack.Thread{ID: target.Process().PID}}
	own := ownFiles(frames, target)
	for _, f := range frames {
		f.Own = own[f.File]
		if !path.IsAbs(f.File) && !strings.HasPrefix(f.File, pharScheme) || strings.HasSuffix(f.File, "eval()'d code") {
			f.File, f.Line, f.Own = "", 0, false
		}
		c.Frames = append(c.Frames, f.Frame)
	}
	if runner := slices.IndexFunc(frames, func(f frame) bool { return f.Function == `PHPUnit\Framework\TestCase::runBare` }); runner >= 0 {
		c.Test = h.testName(frames[runner])
		stack.Disown(c.Frames[runner:])
	}
	switch frames[0].Function {
	case "stream_socket_accept", "socket_accept":
		c.Wait = stack.ForClient
	case "exec", "system", "shell_exec", "passthru":
		c.RunsChild = true
	}
	c.Own, c.RunsChild = stack.HasOwn(c.Frames), c.RunsChild || c.CallsFunction(`Symfony\Component\Process\Process::wait`)
	return &stack.Dump{Threads: stack.Rank([]stack.Candidate{c})}
}

const pharScheme = "phar://"

// ownFiles says of each frame's file whether it is the user's. A phar's own file, whatever its name, starts the code
// inside.
func ownFiles(frames []frame, target stack.Target) map[string]bool {
	own := map[string]bool{}
	for _, f := range frames {
		if _, known := own[f.File]; known {
			continue
		}
		own[f.File] = path.IsAbs(f.File) && path.Ext(f.File) != ".phar" && !stack.Installed(f.File) &&
			!stack.Vendored(target, f.File) && !strings.Contains(f.File, "/lib/php/")
		for dir, inPhar := strings.CutPrefix(f.File, pharScheme); inPhar && len(dir) > 1; dir = path.Dir(dir) {
			own[dir] = false
		}
	}
	return own
}

// testName is "Class::method", without a data set, for the frame in which PHPUnit sets a test up, runs it and tears it
// down.
func (h *heap) testName(run frame) (name string) {
	const classAt = 16
	h.Try(func() {
		// PHPUnit 9 has the shorter name.
		method := h.textProperty(run, "methodName", "name")
		class := h.text(h.Word(h.Word(run.this+classAt) + nameAt))
		if h.Expect(method != "") {
			name = class + "::" + method
		}
	})
	return name
}

// textProperty reads a string that a method's class declares under one of the names, or returns "".
func (h *heap) textProperty(f frame, names ...string) string {
	const bucketSize, keyAt, maxProperties, typeAt, stringType = 32, 24, 256, 8, 6
	table := f.scope + h.properties
	for i := range uint64(min(h.U32(table+bucketCountAt), maxProperties)) {
		bucket := h.Word(table+bucketsAt) + i*bucketSize
		if !slices.Contains(names, h.text(h.Word(bucket+keyAt))) {
			continue
		}
		value := f.this + uint64(h.U32(h.Word(bucket)))
		if h.Byte(value+typeAt) == stringType {
			return h.text(h.Word(value))
		}
	}
	return ""
}
