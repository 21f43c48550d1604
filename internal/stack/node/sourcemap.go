package node

import (
	"bytes"
	"encoding/base64"
	"math"
	"path"

	"github.com/go-sourcemap/sourcemap"

	"github.com/timebox/timebox/internal/stack"
)

// loadMap takes the source map that a script's last comment has or names. One that is damaged counts as none.
func (s *sources) loadMap(script *script, units []byte) {
	const comment = "//# sourceMappingURL="
	at := bytes.LastIndex(units, []byte(comment))
	if at < 0 {
		return
	}
	address, _, _ := bytes.Cut(units[at+len(comment):], []byte("\n"))
	address, script.mapFolder = bytes.TrimSpace(address), path.Dir(script.file)
	var content []byte
	if _, encoded, isInline := bytes.Cut(address, []byte(";base64,")); isInline {
		content, _ = base64.StdEncoding.AppendDecode(nil, encoded)
	} else {
		file := resolve(script.mapFolder, string(address))
		content, script.mapFolder = []byte(stack.Content(s.target, file, int64(s.budget))), path.Dir(file)
		s.budget -= len(content)
	}
	script.sourceMap, _ = sourcemap.Parse("", content)
}

func resolve(folder, name string) string {
	if file := pathOf(name); path.IsAbs(file) {
		return file
	}
	return path.Join(folder, name)
}

// original maps a line, counted from 1, and a column. It gives the line 0 where there is no mapping.
func (s *script) original(line, column int) (file string, originalLine int) {
	if s.sourceMap == nil {
		return "", 0
	}
	type place struct {
		source       string
		line, column int
	}
	lookUp := func(line, column int) (p place) {
		p.source, _, p.line, p.column, _ = s.sourceMap.Source(line, column)
		return p
	}
	// The library falls back on the last mapping of an earlier line.
	found, earlier := lookUp(line, column), lookUp(line-1, math.MaxInt32)
	if found.source == "" || found == earlier && lookUp(line, math.MaxInt32) == earlier {
		return "", 0
	}
	return resolve(s.mapFolder, found.source), max(0, found.line)
}
