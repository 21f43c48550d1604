package project

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

func cargoScripts(f file) (Project, error) {
	_, err := readTOML(f)
	if err != nil {
		return Project{}, err
	}
	return Project{Scripts: []Script{named("build", "cargo"), named("test", "cargo"), named("check", "cargo")}}, nil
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
			p.err = p.problem(p.lineAt(key.offset),
				"cannot decode TOML "+strings.Join(nameWords(key.kind.String()), " ")+" here: it must be a table")
			return nil
		}
	}
	return key
}

// at returns the key at a dotted path, whatever its kind, or nil.
func (k *tomlKey) at(path string) *tomlKey {
	for name := range strings.SplitSeq(path, ".") {
		k = k.find(name)
		if k == nil {
			break
		}
	}
	return k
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
func (p *pyproject) tasks(tool, path string, program ...string) (scripts []Script) {
	table := p.table(path)
	if table == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(table.children)) {
		if name != "" && name[0] != '_' && (len(program) > 0 || name[0] != '-') {
			script := named(name, program...)
			script.tool = tool
			scripts = append(scripts, script)
		}
	}
	return scripts
}

// runner returns the words that run a program in the project's environment. A lock file outranks a table,
// which may only configure a build or be left from an earlier tool.
func (p *pyproject) runner() []string {
	tools := []string{"uv", "poetry", "pdm"}
	i := slices.IndexFunc(tools, func(tool string) bool { return exists(p.dir, tool+".lock") })
	if i < 0 {
		i = slices.IndexFunc(tools, func(tool string) bool { return p.table("tool."+tool) != nil })
	}
	if i < 0 {
		return nil
	}
	return []string{tools[i], "run"}
}

// unread names the keys that may define tasks and are not read.
func (p *pyproject) unread() (places []string) {
	paths := []string{"poe.include", "poe.include_script", "taskipy.tasks", "pixi.tasks", "rye.scripts", "tox"}
	if envs := p.root.at("tool.hatch.envs"); envs != nil {
		for _, name := range slices.Sorted(maps.Keys(envs.children)) {
			if !strings.EqualFold(name, "default") && envs.children[name].find("scripts") != nil {
				places = append(places, "tool.hatch.envs."+name+".scripts in "+p.name)
			}
		}
	}
	for _, path := range paths {
		if p.root.at("tool."+path) != nil {
			places = append(places, "tool."+path+" in "+p.name)
		}
	}
	return places
}

func pythonScripts(f file) (Project, error) {
	root, err := readTOML(f)
	if err != nil {
		return Project{}, err
	}
	p := pyproject{file: f, root: root}
	runner := p.runner()
	through := func(words ...string) []string { return slices.Concat(runner, words) }
	scripts := slices.Concat(
		p.tasks("pdm", "tool.pdm.scripts", "pdm", "run"),
		p.tasks("poe", "tool.poe.tasks", through("poe")...),
		p.tasks("hatch", "tool.hatch.envs.default.scripts", "hatch", "run"),
		p.tasks("python", "project.scripts", runner...),
		p.tasks("python", "tool.poetry.scripts", runner...),
	)
	scripts = append(scripts, Script{
		Name: "test", tool: "pytest", before: through("pytest"), guessed: !bytes.Contains(f.text, []byte("pytest")),
	})
	if p.table("tool.mypy") != nil {
		scripts = append(scripts,
			Script{Name: "typecheck", tool: "mypy", before: through("mypy"), after: []string{"."}})
	}
	if p.table("tool.ruff") != nil {
		scripts = append(scripts, Script{Name: "lint", tool: "ruff", before: through("ruff", "check")})
	}
	return Project{scripts, p.unread()}, p.err
}
