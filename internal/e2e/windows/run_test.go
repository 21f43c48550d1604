//go:build windows

package windows

import (
	"encoding/hex"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestOutputAndStatus(t *testing.T) {
	b := newBox(t)
	b.run("helper", "say=héllo 世界", "write-nothing", "warn=oops", "say=more", "exit=3").fails("COMMAND_FAILED", 3).
		is("data.stdout", "héllo 世界\nmore\n").is("data.stderr", "oops\n").is("data.exit_code", "3").is("warnings", "[]")
	b.run("--merge", "helper", "say=a", "warn=b", "say=c").ok().is("data.stdout", "a\nb\nc\n")
}

func TestStatusKeepsAllItsBits(t *testing.T) {
	b := newBox(t)
	for _, status := range []int{137, 256, 259, 0xC0000005} {
		r := b.run("helper", "exit="+strconv.Itoa(status)).fails("COMMAND_FAILED", status).is("data.exit_code", strconv.Itoa(status))
		equal(t, strings.Contains(r.text("error.suggestion"), "crash"), status == 0xC0000005)
	}
}

func TestLongOutputIsCutAndSaved(t *testing.T) {
	b := newBox(t)
	r := b.run("helper", "lines=40000").ok().is("data.truncated", "true").has("data.stdout", "line 1\n").has("data.stdout", "line 40000\n")
	b.run("proc", "output", r.text("data.id"), "--lines", "20000").has("data.output", "line 20000\n")
}

func TestChoosingOutputWithCRLF(t *testing.T) {
	b := newBox(t)
	b.run("--grep", "^line 1.$", "--tail", "2", "helper", "lines=30").ok().is("data.stdout", "line 18\nline 19\n")
	b.run("--select", "a.1", "helper", "raw="+hex.EncodeToString([]byte("{\r\n\"a\": [1, 2]\r\n}\r\n"))).ok().is("data.json", "2")
	stepped := func(r result) bool { return r.text("data.completed_steps") == `["1","2"]` }
	b.untilInTime(stepped, "--step-pattern", `^line (\d)$`, "helper", "lines=2", "hang").is("data.completed_steps", `["1","2"]`)
}

func TestOutputInACodePageKeepsItsASCII(t *testing.T) {
	newBox(t).run("helper", "raw="+hex.EncodeToString([]byte("caf\x82 au lait\r\n"))).ok().is("data.stdout", "caf\uFFFD au lait\n")
}

func TestIdleLimitAndAttemptLimit(t *testing.T) {
	b := newBox(t)
	b.run("--idle-timeout", "200ms", "-k", "100ms", "helper", "hang").fails("IDLE_TIMEOUT", 124)
	b.run("--attempt-timeout", "200ms", "--retries", "1", "--retry-delay", "0", "-k", "100ms", "helper", "hang").
		fails("TIMEOUT", 124).is("meta.attempts", "2")
}

func TestTextFormatPassthroughAndEnvelopeFile(t *testing.T) {
	b := newBox(t)
	c := b.command("--format", "text", "helper", "say=plain").start()
	equal(t, c.status(), 0)
	equal(t, c.stdout.String()+c.stderr.String(), "plain\n")

	c = b.command("--format", "text", "--live", "helper", "say=plain", "exit=3").start()
	equal(t, c.status(), 3)
	equal(t, strings.Contains(c.stderr.String(), "exited with status 3"), true)

	b.write("envelope.json", "old")
	c = b.command("--passthrough", "--envelope-file", "envelope.json", "helper", "lines=2", "warn=aside", "exit=4").start()
	equal(t, c.status(), 4)
	equal(t, c.stdout.String()+c.stderr.String(), "line 1\r\nline 2\r\naside\n")
	filed, err := os.ReadFile(b.path("envelope.json"))
	must(t, err)
	parse(t, filed).fails("COMMAND_FAILED", 4)

	b.run("--envelope-file", "NUL", "helper").ok().is("warnings", "[]")
	b.run("--envelope-file", `missing\envelope.json`, "helper").fails("INVALID_ARGUMENT", 125)
}

func TestReaderThatNeverReadsDoesNotHoldUpTheLimit(t *testing.T) {
	b := newBox(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	defer writer.Close()
	c := b.command("--passthrough", "-k", "100ms", "1s", "helper", "lines=1000000")
	c.Stdout = writer
	equal(t, c.start().status(), 124)
	parse(t, c.stderr.Bytes()).fails("TIMEOUT", 124)
}

func TestHeartbeats(t *testing.T) {
	b := newBox(t)
	beats, err := os.Create(b.path("beats"))
	must(t, err)
	defer beats.Close()
	c := b.command("--heartbeat-interval", "50ms", "helper", "say=working", "await=go")
	c.Stderr = beats
	c.start()
	b.await("a heartbeat", func() bool {
		content, _ := os.ReadFile(beats.Name())
		return strings.Contains(string(content), "working")
	})
	b.write("go", "")
	c.result().ok()
}

func TestFolderAndEnvironment(t *testing.T) {
	b := newBox(t)
	b.write(`sub dir\file`, "")
	b.run("-C", "sub dir", "helper", "dir", "env=PYTHONIOENCODING", "env=PYTHONUNBUFFERED").is("data.stdout", b.path("sub dir")+"\nutf-8\n1\n")
	b.run("-C", `sub dir\file`, "helper").fails("INVALID_ARGUMENT", 125)
	b.env = append(b.env, "PythonIOEncoding=ascii", "ci=no", "Timebox_Format=json")
	b.run("--non-interactive", "helper", "env=PYTHONIOENCODING", "env=CI", "env=TIMEBOX_FORMAT").is("data.stdout", "ascii\ntrue\n\n")
}

func TestEachAttemptGetsAllOfStdin(t *testing.T) {
	b := newBox(t)
	b.feed(strings.NewReader("once\n"), "helper", "cat").ok().is("data.stdout", "once\n")
	retried := []string{"--retries", "2", "--retry-delay", "0", "helper", "cat", "fail-until-attempt=3"}
	b.feed(strings.NewReader("piped\n"), retried...).ok().is("data.stdout", "piped\n").is("meta.attempts", "3")
	b.write("input", "filed\n")
	file, err := os.Open(b.path("input"))
	must(t, err)
	defer file.Close()
	b.feed(file, retried...).ok().is("data.stdout", "filed\n")
}

func TestRetriesDoNotWaitForAStdinThatStaysOpen(t *testing.T) {
	b := newBox(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	defer writer.Close()
	b.feed(reader, "--retries", "1", "--retry-delay", "0", "helper", "fail-until-attempt=2").ok().is("meta.attempts", "2")
}

func TestLockIsHeldUntilItsHolderIsKilled(t *testing.T) {
	b := newBox(t)
	holder := b.command("--lock", "db", "-k", "100ms", "helper", "note=holder", "hang").start()
	pid := strconv.Itoa(b.noted("holder").pid)
	named := func(r result) bool { return r.text("error.diagnosis.holder_pid") == pid }
	b.untilInTime(named, "--lock", "db", "helper").fails("TIMEOUT", 124).is("error.diagnosis.holder_pid", pid)
	next := b.command("--lock", "db", "helper", "say=mine").start()
	must(t, holder.Process.Kill())
	holder.status()
	next.result().ok().is("data.stdout", "mine\n")
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	b := newBox(t)
	for _, flags := range [][]string{
		{"--pty"},
		{"--gnu", "5"},
		{"-s", "HUP"},
		{"-s", "USR1"},
		{"--stall-timeout", "1s"},
		{"--stacks", "all"},
		{"--background", "--id", "nul"},
		{"--background", "--id", "a."},
	} {
		b.run(append(flags, "helper")...).fails("INVALID_ARGUMENT", 125).has("error.message", "Windows")
	}
}

func TestScriptsOfAProject(t *testing.T) {
	b := newBox(t)
	b.write("package.json", `{"scripts": {"test": "jest"}}`)
	b.write("justfile", "[unix]\nthere:\n  true\n[windows]\nhere:\n  true\n")
	b.write(`bin\npm.cmd`, "@helper args %*\r\n")
	b.run("detect").ok().is("data.scripts.#.name", `["test","here"]`)
	b.run("--script", "test", "--", "a b").ok().is("data.stdout", `["run","test","--","a b"]`+"\n")
	b.run("--preset", "auto", "-c", "npm.cmd run build").ok().is("meta.timeout_ms", "180000")
}
