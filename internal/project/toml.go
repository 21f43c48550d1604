package project

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// tomlNames is a table of which only the keys matter. The values' types vary from tool to tool.
type tomlNames map[string]any

func (n tomlNames) sorted() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(name string) bool { return name == "" || name[0] == '_' })
}

func parseTOML[T any](f file) (parsed T, err error) {
	if err = toml.Unmarshal(f.text, &parsed); err == nil {
		return parsed, nil
	}
	line := 1
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = decoding.Position()
	}
	cause, _, wrongType := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), " into struct field")
	if wrongType {
		cause += " here: it must be a table"
	}
	return parsed, f.problem(line, cause)
}

func cargoScripts(f file) ([]Script, error) {
	if _, err := parseTOML[struct{}](f); err != nil {
		return nil, err
	}
	return []Script{named("build", "cargo"), named("test", "cargo"), named("check", "cargo")}, nil
}

type pyproject struct {
	Project struct{ Scripts tomlNames }
	Tool    struct {
		Poetry *struct{ Scripts tomlNames }
		PDM    *struct{ Scripts tomlNames }
		Poe    struct{ Tasks tomlNames }
		Hatch  struct {
			Envs struct{ Default struct{ Scripts tomlNames } }
		}
		UV, Mypy, Ruff *struct{}
	}
}

func pythonScripts(f file) ([]Script, error) {
	p, err := parseTOML[pyproject](f)
	if err != nil {
		return nil, err
	}
	var runner []string
	switch {
	case exists(f.dir, "uv.lock") || p.Tool.UV != nil:
		runner = []string{"uv", "run"}
	case exists(f.dir, "poetry.lock") || p.Tool.Poetry != nil:
		runner = []string{"poetry", "run"}
	case exists(f.dir, "pdm.lock") || p.Tool.PDM != nil:
		runner = []string{"pdm", "run"}
	}
	var scripts []Script
	add := func(names tomlNames, program ...string) {
		for _, name := range names.sorted() {
			if script := named(name, program...); len(program) > 0 || name[0] != '-' {
				scripts = append(scripts, script)
			}
		}
	}
	if p.Tool.PDM != nil {
		add(p.Tool.PDM.Scripts, "pdm", "run")
	}
	add(p.Tool.Poe.Tasks, append(slices.Clone(runner), "poe")...)
	add(p.Tool.Hatch.Envs.Default.Scripts, "hatch", "run")
	add(p.Project.Scripts, runner...)
	if p.Tool.Poetry != nil {
		add(p.Tool.Poetry.Scripts, runner...)
	}
	scripts = append(scripts, Script{Name: "test", before: append(slices.Clone(runner), "pytest"), guessed: !bytes.Contains(f.text, []byte("pytest"))})
	if p.Tool.Mypy != nil {
		scripts = append(scripts, Script{Name: "typecheck", before: append(slices.Clone(runner), "mypy"), after: []string{"."}})
	}
	if p.Tool.Ruff != nil {
		scripts = append(scripts, Script{Name: "lint", before: append(slices.Clone(runner), "ruff", "check")})
	}
	return scripts, nil
}
