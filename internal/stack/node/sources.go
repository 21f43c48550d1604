package node

import (
	"bytes"
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-sourcemap/sourcemap"

	"github.com/timebox/timebox/internal/stack"
	v8 "github.com/timebox/timebox/internal/stack/v8"
	"github.com/timebox/timebox/internal/text"
)

// maxSources bounds the characters of all the scripts and maps that one reading holds.
const maxSources = 6 << 20

const anonymous = "<anonymous>"

// sources turns positions in scripts into lines of the user's files.
type sources struct {
	target  stack.Target
	present stack.Presence
	own     map[string]bool
	scripts map[v8.Identity]*script
	budget  int
	// vitestModules are Maps by path. Since version 5 they have the source maps, and the scripts do not.
	vitestModules []v8.Value
}

// script is the text that V8 has compiled, which a runner may have transformed.
type script struct {
	file string
	// lines has one byte for each UTF-16 unit.
	lines  [][]byte
	starts []int
	// sourceMap is nil if there is none.
	sourceMap *sourcemap.Consumer
	mapFolder string
	// saved is the file's own lines, once they have been needed.
	saved []string
}

func newSources(target stack.Target) *sources {
	return &sources{
		target: target, present: stack.Presence{}, own: map[string]bool{},
		scripts: map[v8.Identity]*script{}, budget: maxSources,
	}
}

// pathOf takes the name of a script, or of a source in a map.
func pathOf(name string) string {
	address, err := url.Parse(name)
	if err == nil && address.Scheme == "file" {
		return address.Path
	}
	return name
}

// isOwn reports whether a script is a file of the user's. The package managers that a project carries are not.
func (s *sources) isOwn(name string) bool {
	own, known := s.own[name]
	if !known {
		file := pathOf(name)
		own = path.IsAbs(file) && !stack.Installed(file) &&
			!text.ContainsAny(file, "/.yarn/", "/.pnp.", "/corepack/") &&
			s.present.Exists(s.target, file)
		s.own[name] = own
	}
	return own
}

func (s *sources) locateAll(calls []v8.Frame) (frames []stack.Frame) {
	for _, call := range calls {
		frames = append(frames, s.locate(call))
	}
	return frames
}

// locate gives a line only to the user's code, and only where a map or the file itself confirms it.
func (s *sources) locate(call v8.Frame) stack.Frame {
	frame := stack.Frame{Function: cmp.Or(call.Name, anonymous), Own: s.isOwn(call.Script)}
	// Any other name, such as a data URL, may hold the source itself.
	if file := pathOf(call.Script); path.IsAbs(file) || strings.HasPrefix(file, "node:") {
		frame.File = file
	}
	if !frame.Own || call.Position < 0 {
		return frame
	}
	script := s.load(call)
	line, isStart := slices.BinarySearch(script.starts, call.Position)
	if !isStart {
		line--
	}
	if line < 0 || call.Position-script.starts[line] > len(script.lines[line]) {
		return frame
	}
	file, mapped := script.original(line+1, call.Position-script.starts[line])
	switch {
	case mapped > 0 && s.present.Exists(s.target, file):
		frame.File, frame.Line, frame.Own = file, mapped, s.isOwn(file)
	case mapped == generated:
		frame.Own = false // The compiler has added this code.
	case (mapped > 0 || script.sourceMap == nil) && s.isAsSaved(script, line):
		frame.Line = line + 1
	}
	return frame
}

func (s *sources) load(call v8.Frame) *script {
	loaded := s.scripts[call.Source.Identity()]
	if loaded != nil {
		return loaded
	}
	units := call.Source.Units(s.budget)
	s.budget -= len(units)
	loaded = &script{file: pathOf(call.Script)}
	start := 0
	for line := range bytes.Lines(units) {
		loaded.lines = append(loaded.lines, bytes.TrimRight(line, "\r\n"))
		loaded.starts = append(loaded.starts, start)
		start += len(line)
	}
	s.loadMap(loaded, units)
	s.scripts[call.Source.Identity()] = loaded
	return loaded
}

// isAsSaved compares a line with the file's. Node strips types by turning them into spaces, and a runner may put a
// wrapper before the first line.
func (s *sources) isAsSaved(script *script, line int) bool {
	if script.saved == nil {
		script.saved = strings.Split(strings.TrimPrefix(stack.Content(s.target, script.file, maxSources),
			"\uFEFF"), "\n")
	}
	if line >= len(script.saved) {
		return false
	}
	compiled, saved := script.lines[line], utf16.Encode([]rune(strings.TrimRight(script.saved[line], "\r")))
	if line == 0 {
		compiled = compiled[max(0, len(compiled)-len(saved)):]
	}
	return len(saved) > 0 && slices.EqualFunc(compiled, saved, func(c byte, unit uint16) bool {
		return c == ' ' || uint16(c) == min(unit, v8.NotASCII)
	})
}
