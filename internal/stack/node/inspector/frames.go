package inspector

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

const (
	probeName = "timebox-probe"
	maxFrames = 64
)

// explain gives a process that runs JavaScript one thread, and an idle one none.
func explain(found finding, target stack.Target) *stack.Dump {
	dump := &stack.Dump{}
	frames := parseStack(found.stack)
	if len(frames) == 0 {
		dump.KeepsAlive, dump.HasTimer = found.resources, slices.Contains(found.resources, "Timeout")
		return dump
	}
	for i, f := range frames {
		frames[i].Own = path.IsAbs(f.File) && !stack.Installed(f.File) && stack.Exists(target, f.File)
	}
	dump.Threads = []stack.Thread{{ID: target.Process().PID, Frames: frames, Role: stack.RunsMain}}
	return dump
}

// parseStack reads the frames that the probe has interrupted.
func parseStack(text string) []stack.Frame {
	var frames []stack.Frame
	for line := range strings.Lines(text) {
		call, isCall := strings.CutPrefix(strings.TrimSpace(line), "at ")
		if isCall && !strings.Contains(call, probeName) && len(frames) < maxFrames {
			frames = append(frames, parseCall(strings.TrimPrefix(call, "async ")))
		}
	}
	return frames
}

// parseCall reads "name (PLACE)" or "PLACE", where a place in a file is FILE:LINE:COLUMN.
func parseCall(call string) stack.Frame {
	frame, place := stack.Frame{Function: "<anonymous>"}, call
	function, rest, named := strings.Cut(call, " (")
	if named && strings.HasSuffix(rest, ")") {
		frame.Function, place = function, strings.TrimSuffix(rest, ")")
	}
	place, column := cutNumber(place)
	file, line := cutNumber(place)
	address, err := url.Parse(file)
	if err == nil && address.Scheme == "file" {
		file = address.Path
	}
	// Code from eval or -e has no file.
	if column > 0 && line > 0 && (path.IsAbs(file) || strings.HasPrefix(file, "node:")) {
		frame.File, frame.Line = file, line
	}
	return frame
}

// cutNumber splits off ":NUMBER" at the end, or gives 0.
func cutNumber(text string) (before string, number int) {
	colon := strings.LastIndexByte(text, ':')
	number, err := strconv.Atoi(text[colon+1:])
	if colon < 0 || err != nil {
		return text, 0
	}
	return text[:colon], number
}
