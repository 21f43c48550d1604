//go:build windows

package windows

import (
	"os"
	"strconv"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

func TestLifeOfAJob(t *testing.T) {
	b := newBox(t)
	r := b.job("web", "--ready-pattern", "ready", "helper", "detach=note=child,hang", "say=ready", "await=go", "warn=later", "note=command", "hang")
	r.ok().is("data.state", "running")
	child := b.noted("child")
	b.job("WEB", "helper").fails("JOB_EXISTS", 125)
	b.run("proc", "rm", "web").fails("JOB_EXISTS", 125)
	b.run("proc", "list").ok().is("data.active_count", "1").is("data.processes.0.dir", b.dir)
	b.run("proc", "output", "web", "--new").is("data.output", "ready\n")
	b.run("proc", "wait", "web", "-t", "100ms").fails("STILL_RUNNING", 75)

	waiter := b.command("proc", "wait", "web", "--pattern", "later").start()
	b.write("go", "")
	waiter.result().ok().is("data.state", "running")
	command := b.noted("command")
	r.is("data.pid", strconv.Itoa(command.pid))

	b.run("proc", "stop", "web").ok().is("data.state", "stopped")
	command.awaitEnd()
	child.awaitEnd()
	b.run("proc", "output", "web").is("data.output", "ready\nlater\n")
	b.job("web", "helper", "say=again", "exit=2").ok()
	b.run("proc", "wait", "web").fails("COMMAND_FAILED", 2).is("data.stdout", "again\n")
	b.run("proc", "rm", "web").ok()
	b.run("proc", "status", "web").fails("JOB_NOT_FOUND", 125)
	left, err := os.ReadDir(b.path(`data\timebox\jobs`))
	must(t, err)
	for _, entry := range left {
		equal(t, entry.IsDir(), false)
	}
}

func TestDetachAndResume(t *testing.T) {
	b := newBox(t)
	r := b.run("--on-timeout", "detach", "300ms", "helper", "note=job", "say=one", "await=go", "say=two").fails("STILL_RUNNING", 75)
	b.noted("job")
	b.write("go", "")
	b.run("--resume", r.text("resume_token")).ok().is("data.stdout", "one\ntwo\n")
}

func TestKillingAJobsSupervisorEndsItsTree(t *testing.T) {
	b := newBox(t)
	b.job("lost", "helper", "detach=note=child,hang", "note=command", "hang").ok()
	child := b.noted("child")
	b.parentOf(b.noted("command")).kill()
	child.awaitEnd()
	b.run("proc", "wait", "lost").fails("JOB_LOST", 125)
}

func TestLeftoversOfARemovedJobCanBeStopped(t *testing.T) {
	b := newBox(t)
	b.job("launcher", "helper", "detach=note=child,hang", "await=child").ok()
	child := b.noted("child")
	b.run("proc", "wait", "launcher").ok().is("warnings.0.code", "LEFTOVER_PROCESSES")
	b.run("proc", "rm", "launcher").ok()
	equal(t, child.lives(), true)
	b.run("proc", "stop", "launcher").ok().is("warnings", "[]")
	equal(t, child.lives(), false)
}

func TestOneOfRacingStartsGetsTheID(t *testing.T) {
	b := newBox(t)
	b.job("one", "helper").ok()
	b.run("proc", "wait", "one").ok()
	var calls []*call
	for range 4 {
		calls = append(calls, b.command("--background", "--id", "one", "helper", "hang").start())
	}
	outcomes := map[string]int{}
	for _, c := range calls {
		outcomes[c.result().text("error.code")]++
	}
	equal(t, [2]int{outcomes[""], outcomes["JOB_EXISTS"]}, [2]int{1, 3})
}

func TestHeldStdinDoesNotEnd(t *testing.T) {
	b := newBox(t)
	b.job("reader", "--hold-stdin", "--ready-pattern", "reading", "helper", "say=reading", "cat").ok()
	b.run("proc", "wait", "reader", "-t", "200ms").fails("STILL_RUNNING", 75)
	b.job("other", "helper", "cat").ok()
	b.run("proc", "wait", "other").ok()
}

func TestRecordsAreTheUsersAlone(t *testing.T) {
	skipUnderWine(t, "access control lists")
	b := newBox(t)
	b.job("secret", "helper").ok()
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	must(t, err)
	descriptor, err := windows.GetNamedSecurityInfo(b.path(`data\timebox\jobs\secret`), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	must(t, err)
	list, _, err := descriptor.DACL()
	must(t, err)
	equal(t, list.AceCount, 2)
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		must(t, windows.GetAce(list, i, &entry))
		who := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		equal(t, who.Equals(user.User.Sid) || who.IsWellKnown(windows.WinLocalSystemSid), true)
	}
}
