// Package signals names signals and changes their handling where os/signal cannot.
//
// Package early depends on it, which limits what it may import.
package signals

import (
	"bytes"
	"slices"
	"strconv"
	"syscall"
)

type entry struct {
	signal syscall.Signal
	name   string
}

// names has each signal's usual name before any other.
func names() []entry {
	return append(systemNames(), []entry{
		{syscall.SIGHUP, "HUP"},
		{syscall.SIGINT, "INT"},
		{syscall.SIGQUIT, "QUIT"},
		{syscall.SIGILL, "ILL"},
		{syscall.SIGTRAP, "TRAP"},
		{syscall.SIGABRT, "ABRT"},
		{syscall.SIGBUS, "BUS"},
		{syscall.SIGFPE, "FPE"},
		{syscall.SIGKILL, "KILL"},
		{syscall.SIGUSR1, "USR1"},
		{syscall.SIGSEGV, "SEGV"},
		{syscall.SIGUSR2, "USR2"},
		{syscall.SIGPIPE, "PIPE"},
		{syscall.SIGALRM, "ALRM"},
		{syscall.SIGTERM, "TERM"},
		{syscall.SIGCHLD, "CHLD"},
		{syscall.SIGCONT, "CONT"},
		{syscall.SIGSTOP, "STOP"},
		{syscall.SIGTSTP, "TSTP"},
		{syscall.SIGTTIN, "TTIN"},
		{syscall.SIGTTOU, "TTOU"},
		{syscall.SIGURG, "URG"},
		{syscall.SIGXCPU, "XCPU"},
		{syscall.SIGXFSZ, "XFSZ"},
		{syscall.SIGVTALRM, "VTALRM"},
		{syscall.SIGPROF, "PROF"},
		{syscall.SIGWINCH, "WINCH"},
		{syscall.SIGIO, "IO"},
		{syscall.SIGSYS, "SYS"},
		{syscall.SIGABRT, "IOT"},
		{syscall.SIGCHLD, "CLD"},
	}...)
}

// Name returns a signal's name without "SIG", or its number if it has none.
func Name(sig syscall.Signal) string {
	switch {
	case sig == firstRealtime:
		return "RTMIN"
	case sig > firstRealtime && sig <= (firstRealtime+Last)/2:
		return "RTMIN+" + strconv.Itoa(int(sig-firstRealtime))
	case sig > firstRealtime && sig < Last:
		return "RTMAX-" + strconv.Itoa(int(Last-sig))
	case sig > firstRealtime && sig == Last:
		return "RTMAX"
	}
	if i := slices.IndexFunc(names(), func(e entry) bool { return e.signal == sig }); i >= 0 {
		return names()[i].name
	}
	return strconv.Itoa(int(sig))
}

// FullName is Name with "SIG" in front.
func FullName(sig syscall.Signal) string { return "SIG" + Name(sig) }

// Parse reads a number or a name, in any letter case, with or without "SIG". It accepts 0.
func Parse(text string) (syscall.Signal, bool) {
	name := bytes.TrimPrefix(bytes.ToUpper([]byte(text)), []byte("SIG"))
	if number, err := strconv.ParseUint(string(name), 10, 16); err == nil {
		return syscall.Signal(number), syscall.Signal(number) <= Last
	}
	if offset, ok := bytes.CutPrefix(name, []byte("RTMIN")); ok {
		return realtime(firstRealtime, string(offset))
	}
	if offset, ok := bytes.CutPrefix(name, []byte("RTMAX")); ok {
		return realtime(Last, string(offset))
	}
	if i := slices.IndexFunc(names(), func(e entry) bool { return e.name == string(name) }); i >= 0 {
		return names()[i].signal, true
	}
	return 0, string(name) == "EXIT"
}

func realtime(base syscall.Signal, offset string) (syscall.Signal, bool) {
	n, err := strconv.ParseInt(offset, 10, 16)
	if err != nil && offset != "" {
		return 0, false
	}
	sig := base + syscall.Signal(n)
	return sig, sig >= firstRealtime && sig <= Last
}
