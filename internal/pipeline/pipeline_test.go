//go:build unix

package pipeline

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// run returns what the text prints on both streams, and its status.
func run(t *testing.T, text string) (string, int) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	cmd := exec.Command("bash", "-c", text)
	cmd.Dir = t.TempDir()
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

// flood fails, as Python does, when its reader leaves. Apple's seq would not notice.
const flood = `sh -c 'trap "" PIPE; exec 2>/dev/null; seq 300000 | cat || exit 7'`

func TestAFailedStageGivesTheStatusAndNothingElseChanges(t *testing.T) {
	const fails = `sh -c 'echo out; exit 3'`
	for text, want := range map[string]string{
		"F | tail -1": "3 sh, stage 1 of the pipeline,",
		"cd / && A=1 F 2>&1 | tee /dev/null | wc -l": "3 sh, stage 1 of the pipeline,",
		"echo a | F | cat; # the end":                "3 sh, stage 2 of the pipeline,",
		"F | grep -v x | head -5\n\n":                "3 sh, stage 1 of the pipeline,",
		"F | grep nothing | wc -l":                   "3 sh, stage 1 of the pipeline,",
		"F | sed 's/a/b/' | awk '{print $1}'":        "3 sh, stage 1 of the pipeline,",
		"(cd / && F | tail -n \"$((1))\")":           "3 sh, stage 1 of the pipeline,",
		"true; { F | cat; } 2>&1":                    "3 sh, stage 1 of the pipeline,",
		"(cd / && false) | cat":                      "1 stage 1 of the pipeline",
		"TIMEFORMAT=; time false | cat":              "1 false, stage 1 of the pipeline,",
		"sh <<E | cat\necho é; exit 4\nE":            "4 sh, stage 1 of the pipeline,",
		"grep x missing 2>&- | cat":                  "2 grep, stage 1 of the pipeline,",
		"echo é\nno-such-program 2>&1 | cat":         "127 no-such-program, stage 1 of the pipeline,",
		"set -eu; IFS=x; trap 'echo ERR' ERR; set -- a; trap 'echo $1 >&2' EXIT; F | cat": "3 sh, stage 1 of the pipeline,",
		"env A=1 false ./diff config | cat":                                               "1 env, stage 1 of the pipeline,",
		"declare -A s; F | cat":                                                           "3 sh, stage 1 of the pipeline,",

		"F | grep nothing": "1 ",
		"set -x; trap 'echo ERR' ERR; F 2>&- | false": "1 ",
		"set -o pipefail; F | cat":                    "3 ",
		"false && F | cat":                            "1 ",

		"F | cat || true":                            "0 ",
		"F | cat && echo next":                       "0 ",
		"F | cat; echo next":                         "0 ",
		"F | cat || false | cat":                     "0 ",
		"! F | false":                                "0 ",
		"if F | cat; then echo as in bash; fi":       "0 ",
		"set +o pipefail; F | cat":                   "0 ",
		"F | head -1":                                "0 ",
		"FLOOD | head -1":                            "0 ",
		"FLOOD | cat | head -1":                      "0 ",
		"FLOOD | grep -m1 1 | cat":                   "0 ",
		"FLOOD | grep -iq 1":                         "0 ",
		"q=-q; FLOOD | grep $q 1":                    "0 ",
		"FLOOD | sed 2q":                             "0 ",
		"FLOOD | awk 'NR == 2 { exit }'":             "0 ",
		"FLOOD | cat </dev/null":                     "0 ",
		"FLOOD | { read a; }":                        "0 ",
		"tail() { head -1; }; FLOOD | tail":          "0 ",
		"grep x /dev/null | wc -l":                   "0 ",
		"echo a | diff - /dev/null | wc -l":          "0 ",
		"echo /dev/null | xargs grep x | sort":       "0 ",
		"env A=1 grep x /dev/null | cat":             "0 ",
		"command -v no-such-program | wc -l":         "0 ",
		"printenv NO_SUCH_VARIABLE | wc -l":          "0 ",
		"readonly s=1; echo a | cat":                 "0 ",
		"g=grep; $g x /dev/null | cat":               "0 ",
		"for f in a; do [ -e $f ] && :; done | sort": "0 ",
		"sh -c 'kill -PIPE $$' | cat":                "0 ",
	} {
		text = strings.NewReplacer("FLOOD", flood, "F ", fails+" ").Replace(text)
		checked, stage := text, ""
		c := New(text)
		if c != nil {
			checked = c.Text
		}
		plain, _ := run(t, text)
		output, status := run(t, checked)
		if c != nil {
			stage = c.Failed()
		}
		if got := fmt.Sprint(status, " ", stage); got != want || len(output) != len(plain) {
			t.Errorf("%s: got %q, want %q; it printed %q in place of %q", text, got, want, output, plain)
		}
	}
}

func TestTextThatCannotBeCheckedIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"false | cat 'open", `false | cat \`, "cat <<E | cat\nno end", "false | cat &", "(cat <<E | cat)\nbody\nE",
		"false | cat # " + strings.Repeat("x", 128<<10-20),
	} {
		if c := New(text); c != nil {
			t.Errorf("%.40q became %.200q", text, c.Text)
		}
	}
}

func TestOnlyTheCommandOfGitSaysWhetherItAnswers(t *testing.T) {
	for line, want := range map[string]bool{
		"git config a.b": true, "git -C dir -c a=b --no-pager diff --quiet": true, "-u x /usr/bin/git grep a": true,
		"git commit -m config": false, "git -C diff push": false, "pytest config": false,
	} {
		words := strings.Fields(line)
		if got := answers(words[0], words[1:]) || words[0] != "git" && wrapsAnswer(words); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
