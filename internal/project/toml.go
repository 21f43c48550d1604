package project

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

func cargoScripts(f file) ([]Script, error) {
	_, err := readTOML(f)
	if err != nil {
		return nil, err
	}
	return []Script{named("build", "cargo"), named("test", "cargo"), named("check", "cargo")}, nil
}

// pyproject looks up tables, and remembers a key that should have been one.
type pyproject struct {
	file
	root *tomlKey
	err  error
}

// table returns nil if there is none at the dotted path.
func (p *pyproject) table(path string) *tomlKey {
	key := p.root
	for name := range strings.SplitSeq(path, ".") {
		key = key.find(name)
		if key == nil {
			return nil
		}
		if key.kind != unstable.Table && key.kind != unstable.InlineTable {
			p.err = p.problem(p.lineAt(key.offset), "cannot decode TOML "+strings.Join(nameWords(key.kind.String()), " ")+" here: it must be a table")
			return nil
		}
	}
	return key
}

// find prefers an exact name to one in another letter case.
func (k *tomlKey) find(name string) *tomlKey {
	if exact := k.children[name]; exact != nil {
		return exact
	}
	var first *tomlKey
	for other, key := range k.children {
		if strings.EqualFold(other, name) && (first == nil || key.offset < first.offset) {
			first = key
		}
	}
	return first
}

// tasks returns a script for each public key of the table at path.
func (p *pyproject) tasks(path string, program ...string) (scripts []Script) {
	table := p.table(path)
	if table == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(table.children)) {
		if name != "" && name[0] != '_' && (len(program) > 0 || name[0] != '-') {
			scripts = append(scripts, named(name, program...))
		}
	}
	return scripts
}

// runner returns the words that run a program in the project's environment.
func (p *pyproject) runner() []string {
	for _, tool := range []string{"uv", "poetry", "pdm"} {
		if p.table("tool."+tool) != nil || exists(p.dir, tool+".lock") {
			return []string{tool, "run"}
		}
	}
	return nil
}

func pythonScripts(f file) ([]Script, error) {
	root, err := readTOML(f)
	if err != nil {
		return nil, err
	}
	p := pyproject{file: f, root: root}
	runner := p.runner()
	through := func(words ...string) []string { return slices.Concat(runner, words) }
	scripts := slices.Concat(
		p.tasks("tool.pdm.scripts", "pdm", "run"),
		p.tasks("tool.poe.tasks", through("poe")...),
		p.tasks("tool.hatch.envs.default.scripts", "hatch", "run"),
		p.tasks("project.scripts", runner...),
		p.tasks("tool.poetry.scripts", runner...),
	)
	scripts = append(scripts, Script{Name: "test", before: through("pytest"), guessed: !bytes.Contains(f.text, []byte("pytest"))})
	if p.table("tool.mypy") != nil {
		scripts = append(scripts, Script{Name: "typecheck", before: through("mypy"), after: []string{"."}})
	}
	if p.table("tool.ruff") != nil {
		scripts = append(scripts, Script{Name: "lint", before: through("ruff", "check")})
	}
	return scripts, p.err
}
