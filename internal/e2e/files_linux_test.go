package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/testkit"
)

// stalledShell puts ./shell in the box, whose file does not answer until the returned function is called.
func (b *box) stalledShell() (release func()) {
	return testkit.Stall(b.t, b.install("shell", "/bin/sh"))
}

func (r result) waitedFor(path string) {
	r.t.Helper()
	r.is("error.diagnosis.kind", "disk").is("partial", false)
	_, waited, _ := strings.Cut(r.Get("error.message").Str, "waiting for the file system to open ")
	equal(r.t, waited, `"`+path+`"`)
}

func TestAProgramThatDoesNotAnswerEndsWithTheLimit(t *testing.T) {
	for name, c := range map[string]struct{ flags, code string }{
		"a run":           {"0.3", "TIMEOUT"},
		"after a lock":    {"--lock a 1", "TIMEOUT"},
		"a job":           {"--background 1", "TIMEOUT"},
		"a job's wait":    {"--background --ready-pattern up --ready-timeout 1", "NOT_READY"},
		"a detached call": {"--on-timeout detach 1", "STILL_RUNNING"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.stalledShell()
			b.run(append(strings.Fields(c.flags), "./shell")...).fails(c.code).waitedFor("./shell")
		})
	}
	t.Run("an interpreter", func(t *testing.T) {
		b := newBox(t)
		b.stalledShell()
		must(t, os.WriteFile(b.path("script"), []byte("#! ./shell -e\n"), 0o700))
		b.run("0.3", "./script").fails("TIMEOUT").waitedFor("./shell")
	})
	t.Run("--gnu", func(t *testing.T) {
		b := newBox(t)
		b.stalledShell()
		equal(t, b.timebox("--gnu", "0.3", "./shell").start().wait().ExitStatus(), 124)
		equal(t, b.timebox("--gnu", "--preserve-status", "0.3", "./shell").start().wait().ExitStatus(), 143)
	})
}

func TestASignalCutsTheWaitForAProgramShort(t *testing.T) {
	b := newBox(t)
	b.stalledShell()
	c := b.timebox("0", "--heartbeat-interval", "50ms", "./shell")
	c.startUntilHeartbeat(b)
	must(t, c.Process.Signal(syscall.SIGTERM))
	c.finish().fails("CANCELLED").is("partial", false)
}

func TestAProgramThatAnswersLateIsRun(t *testing.T) {
	answerAtFirstHeartbeat := func(b *box, args ...string) result {
		release := b.stalledShell()
		c := b.timebox(append([]string{"--heartbeat-interval", "50ms"}, args...)...)
		c.startUntilHeartbeat(b)
		release()
		return c.finish()
	}
	t.Run("in the foreground", func(t *testing.T) {
		answerAtFirstHeartbeat(newBox(t), "./shell", "-c", "echo ran").ok().is("data.stdout", "ran\n")
	})
	t.Run("as a job", func(t *testing.T) {
		r := answerAtFirstHeartbeat(newBox(t), "--background", "./shell", "-c", "exec sleep 600").ok().is("data.state", "running")
		equal(t, r.Get("data.pid").Int() > 1, true)
	})
}

func TestARetryWaitsForItsProgramUnderTheLimit(t *testing.T) {
	b := newBox(t)
	must(t, os.Symlink("/bin/sh", b.path("program")))
	b.stalledShell()
	r := b.run("3", "--retries", "1", "--retry-delay", "0", "./program", "-c", "ln -sf shell program; exit 7")
	r.fails("COMMAND_FAILED").is("meta.attempts", 1).warns("NOT_RETRIED")
}

// withDeadMount runs shell text beside the folder dead, a FUSE mount without a server. It holds every call
// that touches it until descriptor 9 is closed.
func (b *box) withDeadMount(script string) result {
	b.t.Helper()
	const mount = "mkdir -p dead; exec 9<>/dev/fuse; mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 none dead\n"
	trial := exec.Command("unshare", "-rm", "sh", "-ec", mount)
	trial.Dir = b.dir
	if trial.Run() != nil {
		b.t.Skip("needs FUSE")
	}
	return b.inNamespaces(mount + "timebox=$(command -v timebox); " + script).start().finish()
}

func TestADeadMountEndsWithTheLimit(t *testing.T) {
	for name, c := range map[string]struct{ line, path string }{
		"--dir":              {"timebox --dir dead 1 true", "dead"},
		"a job's --dir":      {"timebox --background --dir dead 2 true", "dead"},
		"PATH":               {`PATH=dead:$PATH "$timebox" 1 true`, "dead/true"},
		"PATH of a job":      {`PATH=dead:$PATH "$timebox" --background 2 true`, "dead/true"},
		"PATH of shell text": {`PATH=dead:$PATH "$timebox" 1 -c true`, "dead/sh"},
	} {
		t.Run(name, func(t *testing.T) { newBox(t).withDeadMount(c.line).fails("TIMEOUT").waitedFor(c.path) })
	}
}

func TestShellTextGetsBashOnceAFolderOnPATHAnswers(t *testing.T) {
	newBox(t).withDeadMount(`mkfifo beats
		(exec 9>&-; PATH=dead:$PATH exec "$timebox" --heartbeat-interval 50ms -c 'echo "$0 ${BASH_VERSION:+is bash}"' 2>beats) &
		read beat <beats; exec 9>&-; wait $!`).ok().is("data.stdout", "bash is bash\n")
}
