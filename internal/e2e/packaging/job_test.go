//go:build unix

package packaging

import (
	"runtime"
	"slices"
)

// What follows must hold however timebox was installed. Each method takes the words that start it.

const (
	hangingScript = "mkfifo never\nread -r line <never\n"
	buriedFailure = `seq -f "unit %g is fine" 3000; echo "a.c:7: error: no such unit"; seq -f "step %g done" 3000; exit 2`
)

func (b *box) doesTheMainJob(timebox ...string) {
	b.t.Helper()
	b.write("hang.sh", hangingScript)
	hang := envelopeOf(b.t, b.start(slices.Concat(timebox, []string{"3s", "bash", "hang.sh"})...).exits(124))
	equal(b.t, hang.Get("error.code").Str, "TIMEOUT")
	if runtime.GOOS == "linux" {
		equal(b.t, hang.Get("error.diagnosis.location").Str, "hang.sh:2")
	}
	failure := envelopeOf(b.t, b.start(slices.Concat(timebox, []string{"--shell", buriedFailure})...).exits(2))
	matches(b.t, failure.Get("data.stdout").Str, `(?s)omitted.*a\.c:7: error: no such unit.*omitted`)
}

// endsItsTreeOnKill fails if the process that the caller starts is anything but timebox itself.
func (b *box) endsItsTreeOnKill(timebox string) {
	b.t.Helper()
	var p *process
	gone := b.watchTree(func() { p = b.start(timebox, "--kill-after=0.1", "-c", holdingTree) })
	must(b.t, p.Process.Kill())
	gone()
	equal(b.t, envelopeOf(b.t, p.exits(-1)).Get("error.code").Str, "CANCELLED")
}

// keepsIgnoredSignals fails for a stripped binary, whose timeout mode cannot tell what it inherited.
func (b *box) keepsIgnoredSignals(timebox string) {
	b.t.Helper()
	signals := "HUP INT"
	if runtime.GOOS == "linux" {
		signals += " PIPE"
	}
	script := `trap '' $1; exec "$0" --gnu 60 sh -c 'for signal; do kill -$signal $$; done; echo ignored' - $1`
	equal(b.t, b.run("sh", "-c", script, timebox, signals), "ignored\n")
}
