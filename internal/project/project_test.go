//go:build unix

package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

type files map[string]string

var savings = map[string]func(string) string{
	"plain":        func(s string) string { return s },
	"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	"UTF-16": func(s string) string {
		var raw []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + s)) {
			raw = append(raw, byte(unit), byte(unit>>8))
		}
		return string(raw)
	},
}

func saveAll(t *testing.T, project files, save func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range project {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(save(content)), 0o600))
	}
	return dir
}

func detect(t *testing.T, project files, save func(string) string) string {
	t.Helper()
	scripts, err := Detect(saveAll(t, project, save))
	if err != nil {
		place, _, _ := strings.Cut(filepath.Base(err.Error()), " ")
		return place
	}
	var commands []string
	for _, script := range scripts {
		commands = append(commands, strings.Join(script.Command([]string{"ARG"}), " "))
	}
	return strings.Join(commands, "; ")
}

func TestDetect(t *testing.T) {
	for want, project := range map[string]files{
		"npm run a.b -- ARG; npm run -- -x ARG":                                      {"Package.JSON": `{"scripts": {"//": "note", "a.b": "x", "-x": "x"}}`},
		"yarn run test ARG; go build ARG ./...; go vet ARG ./...; go test ARG ./...": {"package.json": `{"scripts": {"test": "x"}}`, "yarn.lock": "", "go.mod": "module m\n"},
		"cargo build ARG; cargo test ARG; cargo check ARG":                           {"Cargo.toml": "[package]\nname = 'a'\n"},
		"uv run poe fmt ARG; uv run cli ARG; uv run pytest ARG":                      {"pyproject.toml": "[project.scripts]\ncli = 'a:b'\n[tool.poe.tasks]\nfmt = {cmd = 'x'}\n", "uv.lock": ""},
		"make test ARG": {"pyproject.toml": "[tool.black]\n", "Makefile": "test:\n"},
		"make -f MAKEFILE a ARG; make -f MAKEFILE b ARG":                     {"MAKEFILE": "# define the targets\n.PHONY: a\nX ::= 1\nY = c:d\na \\\n b: x.o\n\tno: 1\n%.o: %.c\noverride define T :=\nhidden:\nendef\n"},
		"just build ARG; just rotate ARG; just b ARG; just with-default ARG": {"Justfile": "set shell := ['sh']\nx := '''\nno:\n'''\n@build a='1': dep\n  no: 1\n[private]\nhidden:\n_helper:\n[doc('the private key')]\nrotate:\nalias b := build\nwith-default x=':=':\n"},
		"package.json:2:":   {"package.json": "{\n\"a\": ,\n}"},
		"pyproject.toml:3:": {"pyproject.toml": "[a]\nb = 1\nc = = 2\n"},
		"Makefile:2:":       {"Makefile": "a:\ndefine X\n"},
	} {
		for saving, save := range savings {
			if got := detect(t, project, save); got != want {
				t.Errorf("saved as %s:\n got %s\nwant %s", saving, got, want)
			}
		}
	}
}

// check holds what describe says of each project against the key, however the files are saved.
func check(t *testing.T, folder string, describe func(Project) []string, cases map[string]files) {
	t.Helper()
	for want, project := range cases {
		for saving, save := range savings {
			found, err := Read(filepath.Join(saveAll(t, project, save), folder))
			if got := strings.Join(describe(found), "; "); got != want || err != nil {
				t.Errorf("%q, saved as %s:\n got %s and %v\nwant %s", project, saving, got, err, want)
			}
		}
	}
}

// commandsByName says what each listed name runs.
func commandsByName(found Project) (lines []string) {
	for _, listed := range found.Scripts {
		script, _ := Find(found.Scripts, listed.Name)
		lines = append(lines, listed.Name+"="+strings.Join(script.Command(nil), " "))
	}
	return lines
}

func TestScriptThatLosesItsNameGetsAnother(t *testing.T) {
	check(t, "", commandsByName, map[string]files{
		"a=npm run a; make:a=make a; just:a=just a": {"package.json": `{"scripts": {"a": "x", "a": "y"}}`, "Makefile": "a: X=1\na:\n", "justfile": "a:\n"},
		"a=npm run a; make:a=npm run make:a; Make:A:2=npm run Make:A:2; make:a:3=make a": {
			"package.json": `{"scripts": {"a": "x", "make:a": "x", "Make:A:2": "x"}}`, "Makefile": "a:\n",
		},
		"test=pdm run test; poe:test=pdm run poe test; hatch:test=hatch run test; pytest:test=pdm run pytest": {
			"pyproject.toml": "project.scripts.test = ''\n[tool]\npdm.scripts.test = ''\npoe.tasks.test = ''\nhatch.envs.default.scripts.test = 'pytest'\n",
		},
		"a=poe a; test=pytest; python:a=a": {"pyproject.toml": "project.scripts.a = ''\ntool.poe.tasks.a = ''\n"},
		"test=pytest; make:test=make test": {"pyproject.toml": "[tool.pytest]\n", "Makefile": "test:\n"},
	})
}

func TestQualifiedNameNeedsNoClash(t *testing.T) {
	scripts, err := Detect(folderWith(t, "Makefile", "lint:\n"))
	must(t, err)
	for name, want := range map[string]string{"make:lint": "make lint", "MAKE:Lint": "make lint", "just:lint": "", "make:": ""} {
		script, _ := Find(scripts, name)
		if got := strings.Join(script.Command(nil), " "); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestLetterCaseIsIgnoredOnlyIfThatLeavesOneScript(t *testing.T) {
	scripts, err := Detect(folderWith(t, "Makefile", "lint:\nLint:\ntest:\n"))
	must(t, err)
	for name, want := range map[string]string{"lint": "make lint", "Lint": "make Lint", "LINT": "", "TEST": "make test"} {
		script, _ := Find(scripts, name)
		if got := strings.Join(script.Command(nil), " "); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	check(t, "", func(found Project) []string { return found.Unread }, map[string]files{
		"App.csproj; Taskfile.yml; build.gradle.kts; deno.json; pom.xml": {
			"App.csproj": "", "Taskfile.yml": "", "build.gradle.kts": "", "deno.json": "", "pom.xml": "", ".gradle/cache": "", "README.md": "",
		},
		"`include a.mk b.mk` in Makefile; `-include $(MORE)` in Makefile": {"Makefile": "include a.mk \\\n b.mk # why\nifdef X\n  -include $(MORE)\nendif\n"},
		"`import? 'a:b.just'` in justfile; `mod docs` in justfile":        {"justfile": "import? 'a:b.just' # c: d\n[group: 'x']\nmod docs\n"},
		"justfile from line 2 (a quote or bracket is not closed)":         {"justfile": "a:\nx := 'y\nb:\n"},
		"tool.hatch.envs.docs.scripts in pyproject.toml; tool.poe.include in pyproject.toml": {
			"pyproject.toml": "[tool]\npoe.include = 'more.toml'\nhatch.envs.docs.scripts.a = 'x'\nhatch.envs.bare.python = '3'\n",
		},
		"": {"Makefile": "include := a\ninclude : b\n\tinclude c\ndefine X\ninclude d\nendef\n", "justfile": "import:\nmod := 'a'\n"},
	})
}

func TestChoiceOfRunner(t *testing.T) {
	node := func(fields string) string { return `{"scripts": {"a": "x"}, ` + fields + `}` }
	const either = `"devEngines": {"packageManager": [{"name": "yarn"}, {"name": "pnpm"}]}`
	for _, c := range []struct {
		want    string
		project files
	}{
		{"test=poetry run pytest", files{"m/pyproject.toml": "[tool.uv]\n", "m/poetry.lock": ""}},
		{"test=pdm run pytest", files{"m/pyproject.toml": "[tool.poetry]\n", "m/pdm.lock": ""}},
		{"test=poetry run pytest", files{"m/pyproject.toml": "[tool.poetry]\n"}},
		{"a=pnpm run a", files{"m/package.json": node(`"devEngines": {"packageManager": {"name": "pnpm"}}`), "m/package-lock.json": ""}},
		{"a=bun run a", files{"m/package.json": node(`"devEngines": 1`), "package.json": `{"devEngines": {"packageManager": [{"name": "bun"}]}}`}},
		{"a=bun run a", files{"m/package.json": node(either + `, "packageManager": "bun@1.2.0"`)}},
		{"a=pnpm run a", files{"m/package.json": node(either), "pnpm-lock.yaml": ""}},
		{"a=yarn run a", files{"m/package.json": node(either), "package-lock.json": ""}},
		{"a=npm run a", files{"m/package.json": node(`"packageManager": ["bun"], "devEngines": {"packageManager": {"name": "rm"}}`), ".git": ""}},
	} {
		check(t, "m", commandsByName, map[string]files{c.want: c.project})
	}
}

func TestLimitForCommand(t *testing.T) {
	for line, minutes := range map[string]time.Duration{
		"npm test": 2, "npm run test:e2e": 5, "pnpm run type-check": 1, "./tsc --noEmit": 1, "npx tsc": 3, "npx playwright test": 5,
		"cargo build --release": 3, "cargo +nightly check": 1, "go test ./...": 2, "python3 -m pytest": 2, "python manage.py migrate": 1,
		"make -j 4": 3, "make test e2e": 5, "make test-migrations": 2,
		"cat test": 0, "test -e x": 0, "yarn add types": 0, "python build.py": 0, "npm run dev": 0,
	} {
		if got := LimitForCommand(strings.Fields(line)); got != minutes*time.Minute {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
