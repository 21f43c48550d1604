//go:build linux && !standin

package bash

import (
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
)

var others = flag.String("bashes", "", "more shells to test, separated by commas")

type stuck = stacktest.Want

var waits = stuck{Function: "main", Wait: stack.ForChild}

// Some shell must be found on the line marked HERE, and none on any line but that or one marked ALSO.
// Many scripts have the command that they hang in on other lines too.
var hangs = []struct {
	name, script, library string
	want                  stuck
}{
	{name: "top level", want: waits, script: "sleep $n\nn=60\nsleep $n # HERE\nsleep $n"},
	{name: "function", want: stuck{Function: "f", Wait: stack.ForChild}, script: "f() {\n sleep $n\n n=60\n sleep $n # HERE\n sleep $n\n}\nf"},
	{name: "loop", want: waits, script: "while :; do\n sleep $n\n if true; then\n  n=60\n  sleep $n # HERE\n fi\ndone"},
	{name: "redirections", want: waits, script: "n=60\n{\n X=1 sleep \"$n\" >&2 2>/dev/null # HERE\n :\n}"},
	{name: "several lines", want: waits, script: "{\n sleep 0\n sleep \\\n  0\n X=HERE sleep \\\n  0 \\\n  60\n :\n}"},
	{name: "continued at once", want: waits, script: "{\n HERE=1 \\\n  sleep \\\n  60\n :\n}"},
	{name: "here-document", want: waits, script: "{\n sleep 60 <<END # HERE\ntext\nEND\n :\n}"},
	{name: "subshell", want: waits, script: "sleep $n\n( # ALSO\n n=60\n sleep $n # HERE\n sleep $n\n) # ALSO"},
	{name: "pipeline", want: waits, script: "{\n sleep $n | cat\n n=60\n sleep $n | cat # HERE\n :\n}"},
	{name: "pipeline of blocks", want: waits, script: "{\n n=60\n sleep 0\n {\n  sleep $n # HERE\n  :\n } | { read -r; } # ALSO\n}"},
	{name: "substitution", want: stuck{Function: "main"}, script: "x=$(sleep $n)\nn=60\nx=$(sleep $n) # HERE\nx=$(sleep $n)"},
	{name: "substitution of several lines", want: waits, script: "x=$( # ALSO\n true\n\n # a comment\n sleep 60 # HERE\n true\n)"},
	{name: "substitution with repeats", want: stuck{Function: "main"}, script: "x=$( # HERE\n sleep $n\n n=60\n sleep $n # ALSO\n sleep $n\n)"},
	{name: "function in a substitution", want: stuck{Function: "f", Wait: stack.ForChild}, script: "f() {\n sleep 60 # HERE\n :\n}\nsleep 0\nfor x in $(f); do # ALSO\n :\ndone"},
	{name: "a trap's function", want: stuck{Function: "f", Wait: stack.ForChild}, script: "f() {\n sleep 60 # HERE\n :\n}\ntrap f EXIT\nsleep 0"},
	{name: "eval", want: waits, script: "sleep $n\nn=60\neval 'sleep $n; :' # HERE\n:"},
	{name: "wait", want: waits, script: "sleep 60 &\nwait # HERE"},
	{name: "wait for a substituted pid", want: waits, script: "{\n sleep 60 &\n wait $(echo $!) # HERE\n :\n}"},
	{name: "after a substitution", want: waits, script: "for n in $(echo 60); do\n sleep $(echo $n) # HERE\n :\ndone"},
	{name: "read", want: stuck{Function: "main"}, script: "while read -r x; do # HERE\n :\ndone < <(exec sleep 60)"},
	{name: "computing", want: stuck{Function: "f"}, script: "f() {\n while :; do x=$((x + 1)); done # HERE\n}\nf"},
	{name: "sourced", want: stuck{Function: "source", Wait: stack.ForChild}, script: "sleep $n\nn=60\n. ./sub/lib.sh", library: "\nsleep $n # HERE\n:"},
	{name: "after cd", want: stuck{Function: "f", Wait: stack.ForChild}, script: ". sub/lib.sh\ncd /usr\ncd /\nf", library: "f() {\n sleep 60 # HERE\n}"},
}

func start(t testing.TB, bash, script, library string) *stacktest.Program {
	return stacktest.Start(t, stacktest.Files{"ci.sh": "n=0\n" + script + "\n", "sub/lib.sh": library}, bash, "ci.sh")
}

func TestHangs(t *testing.T) {
	stacktest.Each(t, "bash", *others, func(t *testing.T, bash string) {
		for _, hang := range hangs {
			t.Run(hang.name, func(t *testing.T) {
				start(t, bash, hang.script, hang.library).Settle(hang.name == "computing").Expect(Read, hang.want)
			})
		}
	})
}

func startNested(t testing.TB, bash string) (*stacktest.Program, *stack.Dump) {
	program := start(t, bash, ". sub/lib.sh\nouter() {\n inner\n}\nouter", "inner() {\n sleep 60 # HERE\n}")
	return program, program.Settle(false).Expect(Read, stuck{Function: "inner", Wait: stack.ForChild})
}

func TestCallers(t *testing.T) {
	stacktest.Each(t, "bash", *others, func(t *testing.T, bash string) {
		program, dump := startNested(t, bash)
		want := []stack.Frame{
			{Function: "inner", File: program.Dir + "/sub/lib.sh", Line: 2, Own: true},
			{Function: "outer", File: program.Dir + "/ci.sh", Line: 4, Own: true},
			{Function: "main", File: program.Dir + "/ci.sh", Line: 6, Own: true},
		}
		if !slices.Equal(dump.Threads[0].Frames, want) {
			t.Errorf("got %+v", dump.Threads[0].Frames)
		}
	})
}

func TestNoLineRatherThanAStaleOne(t *testing.T) {
	scripts := map[string]string{
		"the file was replaced":    "printf '\\n\\n\\n\\n' >new\nmv new ci.sh\nsleep 60\n:",
		"a pipeline of two blocks": "{\n /bin/true\n { exec sleep 60; } | { exec cat; }\n}",
		"a subshell that has gone": "{\n /bin/true\n ( exec sleep 60 ) # ALSO\n}",
		"a trap's text":            "sleep $n\nn=60\ntrap 'sleep $n; :' EXIT # ALSO\ntrue",
		"an eval of a variable":    "c='sleep 60'\neval \"$c\" # ALSO\n:",
		"the words of a loop":      "{\n /bin/true\n for x in $(exec sleep 60); do :; done # ALSO\n}",
		"a closed substitution":    "{\n /bin/true\n for x in $(exec sleep 60 >&-); do :; done # ALSO\n}",
	}
	stacktest.Each(t, "bash", *others, func(t *testing.T, bash string) {
		for name, script := range scripts {
			program := start(t, bash, script, "").Settle(false)
			dump, err := Read(t.Context(), program.Root())
			if err != nil {
				t.Fatal(err)
			}
			place := stacktest.Place(dump)
			if place.Line != 0 && !stacktest.Marks(place, "ALSO") {
				t.Errorf("%s: %+v", name, place)
			}
		}
	})
}

// A running shell may have reused the memory of its last command for a word of the next.
func TestAWordIsNotTakenForAFunctionsHead(t *testing.T) {
	line := confirmLine("f() {\n x=$((x + 1))\n}", progress{command: "$((x + 1))", line: 1})
	if line != 0 {
		t.Errorf("got line %d", line)
	}
}

func TestTextHasNoFile(t *testing.T) {
	program := stacktest.Start(t, nil, "bash", "-c", "f() { sleep $((6 * 10)); :; }; f").Settle(false)
	dump, err := Read(t.Context(), program.Root())
	if err != nil || len(dump.Threads) != 0 {
		t.Errorf("%+v, %v", dump, err)
	}
	_, err = Read(t.Context(), program.Open(&program.Processes()[1]))
	if !errors.Is(err, stack.ErrOtherRuntime) {
		t.Errorf("sleep: %v", err)
	}
}

func FuzzImage(f *testing.F) {
	program, _ := startNested(f, "bash")
	stacktest.Fuzz(f, Read, stacktest.Record(f, Read, program.Root()))
}

func BenchmarkRead(b *testing.B) {
	program, _ := startNested(b, "bash")
	stacktest.Benchmark(b, Read, program.Root(), nil)
}
