package diagnose

import (
	"path"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// started makes a process of a command line in which "_" stands for a space inside a word.
func started(pid int, line string) inspect.Process {
	words := strings.Fields(line)
	for i, word := range words {
		words[i] = strings.ReplaceAll(strings.ReplaceAll(word, "_", " "), "node modules", "node_modules")
	}
	return inspect.Process{PID: pid, Parent: pid - 1, Name: path.Base(words[0]), Arguments: words}
}

func TestAnInterpreterIsNamedByItsScriptAndNoOtherArgument(t *testing.T) {
	v := &view{history: &History{stacks: Stacks{Folders: []string{"/app"}}}}
	for line, want := range map[string]string{
		"python3.12 -u -W ignore ./tools/seed.py SECRET":               "tools/seed.py",
		"python -m http.server SECRET":                                 "http.server",
		"php -S 127.0.0.1:8000 -t public router.php":                   "router.php",
		"/app/.venv/bin/python /app/.venv/bin/pytest -k SECRET":        "pytest",
		"node -r ./hook.js --inspect=0 /app/src/a.js SECRET":           "src/a.js",
		"node --enable-source-maps /app/node_modules/.bin/jest SECRET": "jest",
		"node /app/node_modules/@nestjs/cli/bin/nest.js":               "@nestjs/cli",
		"node /app/node_modules/jest-worker/build/child.js":            "jest-worker",
		"node /usr/bin/yarn.js run build --token SECRET":               "yarn run build",
		"node /usr/bin/pnpm add SECRET":                                "pnpm add",
		"npm_run_build_SECRET":                                         "npm run build",
		"/bin/sh -e .husky/pre-commit SECRET":                          ".husky/pre-commit",
		"bash -euo pipefail ci.sh SECRET":                              "ci.sh",

		"bash -lc SECRET": "", "sh -s SECRET": "", "python - SECRET": "", "python -c SECRET": "", "node -pe SECRET": "",
		"node --eval SECRET.js": "", "node --title SECRET a.js": "", "perl -e SECRET": "", "curl SECRET": "", "node": "",
	} {
		if got := v.titleOf(new(started(2, line))); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestParentsLeadFromTheCommandToTheProgram(t *testing.T) {
	var s Sample
	for i, line := range []string{
		"bash -c git_commit", "git commit", "sh .husky/pre-commit", "sh .husky/pre-commit", "npm_test", "sh -c jest", "node node_modules/.bin/jest",
	} {
		s.Processes = append(s.Processes, started(10+i, line))
	}
	v := newView(&History{}, &s)
	f := found("watching", &s.Processes[6])
	v.entitle(f)
	if got := strings.Join(f.Parents, ", ") + "; " + f.process(); got != "git, .husky/pre-commit, npm test, jest; jest (pid 16)" {
		t.Errorf("got %q", got)
	}
	alone := found("busy", &s.Processes[1])
	if v.entitle(alone); alone.Parents != nil {
		t.Errorf("got %q", alone.Parents)
	}
}
