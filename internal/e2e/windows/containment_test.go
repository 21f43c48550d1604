//go:build windows

package windows

import (
	"io"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// startFamily starts a command whose child detaches a grandchild and exits. The file "go" makes it take much memory.
func (b *box) startFamily(flags ...string) (c *call, command, grandchild process) {
	b.t.Helper()
	c = b.command(append(flags, "-k", "100ms", "helper", "detach=detach=note=grandchild+hang", "note=command", "await=go", "hold-mib=400", "hang")...).start()
	return c, b.noted("command"), b.noted("grandchild")
}

func (b *box) parentOf(p process) process {
	b.t.Helper()
	seen, ok := inspect.Get(p.pid)
	if !ok || seen.Parent == 0 {
		b.t.Fatalf("process %d has no parent", p.pid)
	}
	return b.hold(seen.Parent)
}

func TestLimitEndsADetachedGrandchild(t *testing.T) {
	b := newBox(t)
	// The port shows whether the grandchild lives, without a handle that would have to be opened in time.
	port, address := freePort()
	isUp := func(r result) bool { return r.text("data.stdout") == "up\n" }
	r := b.untilInTime(isUp, "helper", "detach=detach=listen="+address+"+note=up+hang", "await=up", "say=up", "hang")
	r.fails("TIMEOUT", 124).is("partial", "true").is("data.stdout", "up\n")
	b.await("the grandchild's end", func() bool {
		return b.run("proc", "cleanup-port", "--dry-run", port).text("data.processes") == "[]"
	})
}

func TestMemoryLimitEndsTheTree(t *testing.T) {
	b := newBox(t)
	c, command, grandchild := b.startFamily("--max-memory", "300M")
	b.write("go", "")
	c.result().fails("MEMORY_LIMIT", 124).is("error.diagnosis.pid", strconv.Itoa(command.pid)).is("error.diagnosis.program", "helper")
	command.awaitEnd()
	grandchild.awaitEnd()
}

func TestKillingTheFrontEndsTheTreeAndStillGivesAnEnvelope(t *testing.T) {
	b := newBox(t)
	c, command, grandchild := b.startFamily()
	must(t, c.Process.Kill())
	c.status()
	parse(t, c.stdout.Bytes()).fails("CANCELLED", 137).has("error.message", "timebox itself was killed")
	command.awaitEnd()
	grandchild.awaitEnd()
}

func TestKillingTheSupervisorEndsTheTree(t *testing.T) {
	b := newBox(t)
	c, command, grandchild := b.startFamily()
	b.parentOf(command).kill()
	c.result().fails("INTERNAL", 125).is("warnings", "[]")
	equal(t, command.lives() || grandchild.lives(), false)
}

func TestKillingBothProcessesAtOnceEndsTheTree(t *testing.T) {
	b := newBox(t)
	c, command, grandchild := b.startFamily()
	// Neither may get to act on the other's death.
	both := []process{b.hold(c.Process.Pid), b.parentOf(command)}
	for _, p := range both {
		p.freeze()
	}
	for _, p := range both {
		p.kill()
	}
	c.status()
	command.awaitEnd()
	grandchild.awaitEnd()
}

func (p process) freeze() {
	p.t.Helper()
	handle, err := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, uint32(p.pid))
	must(p.t, err)
	status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtSuspendProcess").Call(uintptr(handle))
	equal(p.t, status, 0)
	must(p.t, windows.CloseHandle(handle))
}

func TestChildThatHoldsThePipeIsListedAndLivesOn(t *testing.T) {
	b := newBox(t)
	c := b.command("helper", "child=note=child,await=go,lines=50000,note=wrote,hang", "await=child", "say=done").start()
	child := b.noted("child")
	c.result().ok().is("data.stdout", "done\n").is("warnings.0.code", "LEFTOVER_PROCESSES").
		is("warnings.0.context.processes", `[{"pid":`+strconv.Itoa(child.pid)+`,"program":"helper"}]`)
	b.write("go", "")
	equal(t, b.noted("wrote").lives(), true)
}

func TestLeftoverOutlivesTheSupervisor(t *testing.T) {
	b := newBox(t)
	c := b.command("helper", "detach=note=child,await=go,note=alive,hang", "note=command", "await=exit").start()
	supervisor := b.parentOf(b.noted("command"))
	b.noted("child")
	b.write("exit", "")
	c.result().ok().is("warnings.0.code", "LEFTOVER_PROCESSES")
	supervisor.awaitEnd()
	b.write("go", "")
	equal(t, b.noted("alive").lives(), true)
}

func TestLeftoversCanBeKilled(t *testing.T) {
	b := newBox(t)
	c := b.command("--leftovers", "kill", "-k", "100ms", "helper", "detach=note=child,hang", "await=exit").start()
	child := b.noted("child")
	b.write("exit", "")
	c.result().ok()
	child.awaitEnd()
}

func TestKillAsTheFirstSignalShowsInTheStatus(t *testing.T) {
	b := newBox(t)
	killed := func(r result) bool { return r.text("data.signal") != "" }
	b.untilInTime(killed, "-s", "KILL", "--preserve-status", "helper", "hang").fails("TIMEOUT", 137).is("data.signal", "SIGKILL")
}

func TestOuterTimeboxEndsAnInnerOnesJob(t *testing.T) {
	b := newBox(t)
	b.write("nest.cmd", "@\""+binary+"\" --background helper note=inner hang\r\n@helper note=command hang\r\n")
	c := b.command("-k", "100ms", "./nest").start()
	inner := b.noted("inner")
	b.noted("command")
	must(t, c.Process.Kill())
	c.status()
	inner.awaitEnd()
}

func TestCtrlBreakComesBeforeTermination(t *testing.T) {
	skipUnderWine(t, "CTRL_BREAK")
	b := newBox(t)
	b.job("polite", "-k", "50s", "helper", "catch-break=ready", "say=tidied", "exit=7").ok()
	b.noted("ready")
	b.run("proc", "stop", "polite").ok().is("data.exit_code", "7")
	b.run("proc", "output", "polite").is("data.output", "tidied\n")
}

func TestCtrlCCancelsTheRun(t *testing.T) {
	b := newBox(t)
	// A child inherits whether Ctrl-C is ignored, as it may be under a test runner.
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetConsoleCtrlHandler").Call(0, 0)
	// The helper stands for the shell, since Wine sends the key only to the group of whoever presses it.
	c := b.command("timebox=-q,-k,100ms,helper,detach=note=child+hang,hang", "await=go", "press-ctrl-c", "hang")
	c.Path, c.Env = helperPath, append(c.Env, "TESTED_BINARY="+binary)
	c.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW} // The key reaches only this console.
	c.start()
	child := b.noted("child")
	b.write("go", "")
	c.status()
	parse(t, c.stdout.Bytes()).fails("CANCELLED", 130)
	child.awaitEnd()
}

// inHostJob starts a call as a harness would that keeps its commands in a job object, which ends them
// when it is closed.
func (b *box) inHostJob(limitFlags uint32, args ...string) (r result, closeJob func()) {
	b.t.Helper()
	job, err := windows.CreateJobObject(nil, nil)
	must(b.t, err)
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = limitFlags | windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	done, _, err := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject").
		Call(uintptr(job), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), unsafe.Sizeof(*limits))
	if done == 0 {
		b.t.Fatal(err)
	}
	c := b.command(args...)
	c.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	must(b.t, c.start().Process.WithHandle(func(process uintptr) {
		must(b.t, windows.AssignProcessToJobObject(job, windows.Handle(process)))
		status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(process)
		equal(b.t, status, 0)
	}))
	return c.result(), func() { must(b.t, windows.CloseHandle(job)) }
}

func TestJobLeavesAHostsJobObjectThatAllowsIt(t *testing.T) {
	b := newBox(t)
	r, closeJob := b.inHostJob(windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK, "--background", "--id", "free", "helper", "note=job", "await=go", "say=lived")
	r.ok().is("warnings", "[]")
	b.noted("job")
	closeJob()
	b.write("go", "")
	b.run("proc", "wait", "free").ok().is("data.stdout", "lived\n")
}

func TestJobEndsWithAHostsJobObjectThatHoldsIt(t *testing.T) {
	b := newBox(t)
	r, closeJob := b.inHostJob(0, "--background", "--id", "held", "helper", "note=job", "hang")
	r.ok()
	job := b.noted("job")
	closeJob()
	job.awaitEnd()
	b.run("proc", "wait", "held").fails("JOB_LOST", 125)
}

func TestJobWarnsOfAHostsJobObjectThatHoldsIt(t *testing.T) {
	skipUnderWine(t, "reading a job object's limits")
	r, closeJob := newBox(t).inHostJob(0, "--background", "helper", "hang")
	defer closeJob()
	r.ok().is("warnings.0.code", "SANDBOXED")
}

func TestCallersOtherHandlesDoNotReachAJob(t *testing.T) {
	b := newBox(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	c := b.command("--background", "helper", "note=job", "hang")
	c.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(writer.Fd())}}
	c.start().result().ok()
	job := b.noted("job")
	must(t, writer.Close())
	stuck := time.AfterFunc(timeout, job.kill)
	_, _ = io.Copy(io.Discard, reader)
	equal(t, stuck.Stop(), true)
}
