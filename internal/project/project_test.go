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

func detect(t *testing.T, project files, save func(string) string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range project {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(save(content)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	scripts, err := Detect(dir)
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
	savings := map[string]func(string) string{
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
	for want, project := range map[string]files{
		"npm run a.b -- ARG; npm run -- -x ARG":                   {"Package.JSON": `{"scripts": {"//": "note", "a.b": "x", "-x": "x"}}`},
		"yarn run test ARG; go build ARG ./...; go vet ARG ./...": {"package.json": `{"scripts": {"test": "x"}}`, "yarn.lock": "", "go.mod": "module m\n"},
		"cargo build ARG; cargo test ARG; cargo check ARG":        {"Cargo.toml": "[package]\nname = 'a'\n"},
		"uv run poe fmt ARG; uv run cli ARG; uv run pytest ARG":   {"pyproject.toml": "[project.scripts]\ncli = 'a:b'\n[tool.poe.tasks]\nfmt = {cmd = 'x'}\n", "uv.lock": ""},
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
