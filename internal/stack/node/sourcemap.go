package node

import (
	"bytes"
	"encoding/base64"
	"math"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/go-sourcemap/sourcemap"

	"github.com/timebox/timebox/internal/stack"
)

// loadMap takes one that is damaged for none.
func (s *sources) loadMap(script *script, units []byte) {
	var content []byte
	content, script.mapFolder = s.findMap(script.file, units)
	s.budget = max(0, s.budget-len(content))
	script.sourceMap, _ = sourcemap.Parse("", content)
}

// findMap returns the source map that a script's last comment has or names, and the folder of its paths.
func (s *sources) findMap(file string, units []byte) (content []byte, folder string) {
	const comment = "//# sourceMappingURL="
	for _, modules := range s.vitestModules {
		if content = modules.Entry(file).Get("meta", "sourceMap").Units(s.budget); len(content) > 0 {
			return content, path.Dir(file)
		}
	}
	at := bytes.LastIndex(units, []byte(comment))
	if at < 0 {
		return nil, ""
	}
	address, _, _ := bytes.Cut(units[at+len(comment):], []byte("\n"))
	address = bytes.TrimSpace(address)
	if _, encoded, isInline := bytes.Cut(address, []byte(";base64,")); isInline {
		content, _ = base64.StdEncoding.AppendDecode(nil, encoded)
		return content, path.Dir(file)
	}
	file = resolve(path.Dir(file), string(address))
	return []byte(stack.Content(s.target, file, int64(s.budget))), path.Dir(file)
}

func resolve(folder, name string) string {
	if file := pathOf(name); path.IsAbs(file) {
		return file
	}
	return path.Join(folder, name)
}

// These stand for a line of the source: where that is not known, and for code that has none.
const unmapped, generated = 0, -1

// original maps a line, counted from 1, and a column.
func (s *script) original(line, column int) (file string, originalLine int) {
	if s.sourceMap == nil {
		return "", unmapped
	}
	defer func() {
		// The library does not check that a mapping's source is in the list.
		if recover() != nil {
			file, originalLine = "", unmapped
		}
	}()
	type place struct {
		source       string
		line, column int
	}
	lookUp := func(line, column int) (p place) {
		p.source, _, p.line, p.column, _ = s.sourceMap.Source(line, column)
		return p
	}
	// Before a line's first mapping, it falls back on the last of an earlier line.
	found, earlier, last := lookUp(line, column), lookUp(line-1, math.MaxInt32), lookUp(line, math.MaxInt32)
	switch {
	case last == earlier, last.source == "":
		return "", generated
	case found == earlier, found.source == "":
		return "", unmapped
	case strings.ContainsRune(found.source, utf8.RuneError):
		// A map that was read from the heap has lost the characters of a name that are not ASCII.
		return s.file, max(unmapped, found.line)
	}
	return resolve(s.mapFolder, found.source), max(unmapped, found.line)
}
