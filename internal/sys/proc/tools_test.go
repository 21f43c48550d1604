//go:build unix

package proc

import (
	"strings"
	"testing"
)

func TestToolsAreKnownByTheirScript(t *testing.T) {
	for line, want := range map[string]bool{
		"/p/.venv/bin/python3.12 /p/.venv/bin/pytest -x":   true,
		"python -X dev -W error -m pytest":                 true,
		"python /bin/coverage run --branch -m pytest":      true,
		"/usr/bin/python3 /usr/bin/pytest-3":               true,
		"/usr/bin/python3 -mpre_commit hook-impl":          true,
		"python3 /usr/bin/pre-commit run":                  true,
		"node /p/node_modules/.bin/lint-staged":            true,
		"node node_modules/lint-staged/bin/lint-staged.js": true,
		"/p/bin/lefthook run pre-commit":                   true,
		"/bin/sh .git/hooks/pre-commit":                    false,
		"python3 .git/hooks/pre-commit":                    false,
		"python -m pip install pytest":                     false,
		"node /usr/bin/npx lint-staged":                    false,
		"python":                                           false,
	} {
		if got := isTool("", strings.Fields(line)); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestOnlyTheGitThatMovesChangesIsSpared(t *testing.T) {
	for line, want := range map[string]bool{
		"git -c core.autocrlf=false apply --whitespace=nowarn patch": true,
		"/usr/bin/git -C /p --no-pager stash apply":                  true,
		"/bin/sh /p/bin/git apply patch":                             true,
		"git -c submodule.recurse=0 checkout -- .":                   false,
		"git checkout --force -- a.txt":                              true,
		"git lfs status":                                             false,
		"sh lint.sh git apply":                                       false,
		"git":                                                        false,
	} {
		if got := movesChanges("", strings.Fields(line)); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
