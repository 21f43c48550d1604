//go:build unix

package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// justForms are pieces of a justfile. Each defines the recipe YES, if it has that word, and nothing else that is offered.
var justForms = []string{
	`YES url="http://localhost:80" to='a:b': (_dep "x:=y")`,
	`YES a="1": (_dep "x") && (_dep 'y')`,
	`YES a="it's" b='"': # it's "so"`,
	`YES a="\":=" b='\':`,
	"YES a=`date +%H:=%M`:",
	`@YES $a=("x" + ":") b=env('A', ':=') +c='-q':`,
	"YES *args:\n  echo it's (\n\n  no: \"",
	"YES a \\\n  b='c': \\\n  (_dep b)",
	"YES a=(\n'x' +\n'y'\n):",
	"YES a='''\nno:\n''':",
	"YES:\n  echo {{ '\nno:\n' }} {{{{ it's",
	"YES :\n\t#!/bin/sh\n\techo '''",
	"[doc('a, private, b')]\n[group: 'c']\nYES:",
	"[unix]\n[windows]\nYES:",
	"[linux, macos]\nYES:",
	"[windows]\nNO:",
	"[no-cd, private] # why\nNO:",
	"[private]\n[confirm(\"Sure?\nno: [y]\")]\nNO:",
	"[private]\nNO := 'a'",
	"_NO:",
	"NO:='a:b' # don't",
	"export NO := \"\nno:\n\"",
	"NO := '\nno:\n'",
	"NO := \"'''\"",
	"NO := \"\"\"\nno: \\\"\"\" '''\n\"\"\"",
	"NO := ```\nno: '\n```",
	"NO := if 'a' == '' {\n'b:'\n} else {\n\"c\"\n}",
	"# no: '''",
	"import? 'NO:.just'",
	"mod? NO",
}

const justPreamble = "set shell := [\n'sh',\n'-c']\nset dotenv-load\n_dep a:\n"

func justfileOf(forms []string) (text string, recipes []string) {
	text = justPreamble
	for i, form := range forms {
		name := "r" + strconv.Itoa(100+i)
		text += strings.NewReplacer("YES", name, "NO", name).Replace(form) + "\n"
		if strings.Contains(form, "YES") {
			recipes = append(recipes, name)
		}
	}
	return text, recipes
}

func namesOf(found Project) (names []string) {
	for _, script := range found.Scripts {
		names = append(names, script.Name)
	}
	return names
}

func TestJustFormsAreReadInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, want := justfileOf(rapid.Permutation(justForms).Draw(t, "forms"))
		found, err := justScripts(file{text: []byte(text)})
		if got := namesOf(found); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s\ngot %v and %v, want %v", text, got, err, want)
		}
	})
}

func TestJustAgreesAboutTheForms(t *testing.T) {
	just, err := exec.LookPath("just")
	if err != nil {
		t.Skip("needs just")
	}
	text, want := justfileOf(justForms)
	command := exec.CommandContext(t.Context(), just, "--summary", "--justfile", filepath.Join(folderWith(t, "justfile", text), "justfile"))
	command.Stderr = os.Stderr
	summary, err := command.Output()
	if got := strings.Fields(string(summary)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestJustReservesNoWords(t *testing.T) {
	check(t, "", namesOf, map[string]files{
		"import; mod; set; alias; export; i": {"justfile": "import file:\nmod:\nset a='b':\nalias x:\nexport:\nalias i:=import\n[private]\nalias m := mod\nalias := 'a'"},
	})
}
