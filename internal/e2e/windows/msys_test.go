//go:build windows

package windows

import "testing"

// newBoxWithMSYS has a bash that is the helper, where Git for Windows has its launcher.
func newBoxWithMSYS(t *testing.T) *box {
	t.Helper()
	b := newBox(t)
	must(t, copyFile(helperPath, b.path(`bin\bash.exe`)))
	b.write(`usr\bin\msys-2.0.dll`, "")
	return b
}

func TestShellsOfMSYS2GetNoGrace(t *testing.T) {
	b := newBoxWithMSYS(t)
	b.job("script", "-k", "1h", "bash", "swallow-break", "child=swallow-break,note=subshell,hang", "hang").ok()
	subshell := b.noted("subshell")
	b.run("proc", "stop", "script").ok().is("data.signal", "SIGTERM")
	subshell.awaitEnd()
}

func TestANativeProgramKeepsItsGraceBelowAShellOfMSYS2(t *testing.T) {
	b := newBoxWithMSYS(t)
	b.job("script", "-k", "1h", "bash", "swallow-break", "native=swallow-break,note=tool,await=go,say=tidied", "note=shell", "await=go", "say=next step").ok()
	shell := b.noted("shell")
	b.noted("tool")
	stop := b.command("proc", "stop", "script").start()
	shell.awaitEnd()
	b.write("go", "")
	stop.result().ok()
	b.run("proc", "output", "script").is("data.output", "tidied\n")
}
