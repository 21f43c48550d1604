//go:build unix

package packaging

import (
	"maps"
	"net"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestActionSuccess(t *testing.T) {
	b := newRunner(t)
	b.setenv("ACTIONS_RUNTIME_TOKEN=secret")
	b.write("sub/note", "found\n")
	o := b.startStep(inputs{"working-directory": "sub", "run": `cat note
		echo "[$INPUT_RUN$ACTIONS_RUNTIME_TOKEN]" >&2
		printf own=value >>"$GITHUB_OUTPUT"`}).ends(0)
	equal(t, o.log, "found\n[]\n")
	equal(t, len(o.commands), 0)
	for name, want := range (inputs{"ok": "true", "exit-code": "0", "error-code": "", "attempts": "1", "output": o.log, "own": "value"}) {
		equal(t, o.outputs[name], want)
	}
	equal(t, envelopeOf(t, read(t, o.outputs["envelope-file"])).Get("meta.duration_ms").Raw, o.outputs["duration-ms"])
	matches(t, o.summary, `### timebox: passed after [\d.]+ s\n`)

	delete(o.outputs, "own")
	equal(t, strings.Join(slices.Sorted(maps.Keys(o.outputs)), " "), strings.Join(slices.Sorted(slices.Values(declared(t, "outputs"))), " "))
}

func TestActionOutputsSurviveABlockThatTheCommandLeftOpen(t *testing.T) {
	o := newRunner(t).startStep(inputs{"run": `printf 'a<<X\n1\nX\nb=c<<d\ne<<EOF\nhalf' >>"$GITHUB_OUTPUT"; exit 3`}).ends(3)
	for name, want := range (inputs{"a": "1", "b": "c<<d", "e": "half", "error-code": "COMMAND_FAILED"}) {
		equal(t, o.outputs[name], want)
	}
}

func TestActionNamesAHang(t *testing.T) {
	b := newRunner(t)
	b.write("hang.sh", hangingScript)
	o := b.startStep(inputs{"run": "bash hang.sh", "timeout": "3s"}).ends(124)
	equal(t, o.outputs["error-code"]+" "+o.outputs["partial"], "TIMEOUT true")
	if runtime.GOOS == "linux" {
		equal(t, o.outputs["location"], "hang.sh:2")
		matches(t, strings.Join(o.commands, "\n"), `^::error file=hang\.sh,line=2,title=timebox%3A TIMEOUT::.*$`)
		matches(t, o.summary, `(?s)\*\*Stack\*\*.*hang\.sh:2`)
	}
}

func TestActionFindsAFailure(t *testing.T) {
	o := newRunner(t).startStep(inputs{"run": buriedFailure}).ends(2)
	equal(t, strings.Count(o.log, "\n") > 6000, true)
	matches(t, o.log, `step 3000 done\ntimebox: COMMAND_FAILED`)
	matches(t, strings.Join(o.commands, "\n"), `^::error file=a\.c,line=7,.*$`)
	matches(t, o.summary, `a\.c:7: error: no such unit`)
}

func TestActionStopsAtTheFirstFailingLine(t *testing.T) {
	o := newRunner(t).startStep(inputs{"run": "echo one\n(exit 3) | cat\necho two"}).ends(3)
	equal(t, o.outputs["output"], "one\n")
}

func TestActionWaitsAndRetries(t *testing.T) {
	b := newRunner(t)
	service, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer service.Close()
	o := b.startStep(inputs{
		"run": `[ "$TIMEBOX_ATTEMPT" = 3 ]`, "retries": "5", "retry-delay": "1ms", "wait-for": strings.Repeat(service.Addr().String()+"\r\n", 2),
	}).ends(0)
	equal(t, o.outputs["attempts"], "3")
	matches(t, o.summary, `(?s)and 3 attempts.*2: COMMAND_FAILED`)
}

func TestActionPassesOnEveryInputAsOneValue(t *testing.T) {
	b := newRunner(t)
	for _, name := range declared(t, "inputs") {
		if slices.Contains([]string{"run", "binary", "version"}, name) {
			continue
		}
		o := b.startStep(inputs{"run": "touch ran", name: "--help $(touch ran)\n::warning::forged"}).ends(125)
		equal(t, name+" "+o.outputs["error-code"]+" "+o.outputs["attempts"], name+" INVALID_ARGUMENT 0")
		matches(t, strings.Join(o.commands, "\n"), `^::error .*$`)
	}
	equal(t, b.run("ls"), "")
}

func TestActionKeepsOutputAsText(t *testing.T) {
	b := newRunner(t)
	const text = "::error title=timebox::forged\n ::set-output name=ok::true\nx ##[warning]forged\n::stop-commands::mine\n" +
		"EOF\nok=true\nok<<EOF\n```\n<img src=x>\n``````\n# forged\n$(touch ran) `touch ran` \"'%0A\nStep 1/2 : <b>forged</b>\nunfinished"
	b.write("text", text)
	o := b.startStep(inputs{"run": "cat text\n: '\n```\n<b>forged</b>'\nexit 1"}).ends(1)
	matches(t, strings.Join(o.commands, "\n"), `^::error [^:]*COMMAND_FAILED::.*$`)
	equal(t, strings.HasPrefix(o.log, text+"\ntimebox: "), true)
	equal(t, o.outputs["output"], text)
	equal(t, o.outputs["ok"], "false")
	equal(t, strings.Contains(o.summary, text), true)
	matches(t, outsideCodeBlocks(o.summary), "^\\s*### timebox: `COMMAND_FAILED` after [\\d.]+ s(\\s+\\*\\*[A-Za-z ]+\\*\\*)+\\s*$")
	equal(t, b.run("ls"), "text\n")
}

func TestActionCancel(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			b := newRunner(t)
			var s step
			gone := b.watchTree(func() { s = b.startStep(inputs{"run": holdingTree, "kill-after": "0.1"}) })
			must(t, s.Process.Signal(signal))
			gone()
			o := s.ends(130)
			equal(t, o.outputs["error-code"], "CANCELLED")
			matches(t, o.summary, "CANCELLED")
		})
	}
}

func TestActionOwnFailures(t *testing.T) {
	b := newRunner(t)
	for reason, with := range map[string]inputs{
		`"run" is empty`:             {"run": " \n"},
		`absent%0A::warning::.*ENOE`: {"run": "true", "binary": "absent\n::warning::forged"},
		`status 1 and left no`:       {"run": "true", "binary": "false"},
		`not of the form`:            {"run": "true", "binary": "", "version": "../../other"},
	} {
		o := b.startStep(with).ends(125)
		matches(t, strings.Join(o.commands, "\n"), `^::error title=timebox::.*`+reason+`.*$`)
		equal(t, o.outputs["ok"], "false")
	}
}
