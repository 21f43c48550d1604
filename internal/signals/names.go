// Package signals names signals and changes their handling where os/signal cannot.
package signals

import (
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Name returns a signal's name without "SIG", or its number if it has none.
func Name(sig syscall.Signal) string {
	switch {
	case sig == syscall.SIGIO:
		return ioName
	case sig == firstRealtime:
		return "RTMIN"
	case sig > firstRealtime && sig <= (firstRealtime+Last)/2:
		return "RTMIN+" + strconv.Itoa(int(sig-firstRealtime))
	case sig > firstRealtime && sig < Last:
		return "RTMAX-" + strconv.Itoa(int(Last-sig))
	case sig > firstRealtime && sig == Last:
		return "RTMAX"
	}
	if name := unix.SignalName(sig); name != "" {
		return strings.TrimPrefix(name, "SIG")
	}
	return strconv.Itoa(int(sig))
}

// FullName is Name with "SIG" in front.
func FullName(sig syscall.Signal) string { return "SIG" + Name(sig) }

// Parse reads a number or a name, in any letter case, with or without "SIG". It accepts 0.
func Parse(text string) (syscall.Signal, bool) {
	name := strings.ToUpper(text)
	if sig, ok := parseBare(name); ok {
		return sig, true
	}
	return parseBare(strings.TrimPrefix(name, "SIG"))
}

func parseBare(name string) (syscall.Signal, bool) {
	if number, err := strconv.ParseUint(name, 10, 16); err == nil {
		return syscall.Signal(number), syscall.Signal(number) <= Last
	}
	switch {
	case name == "EXIT":
		return 0, true
	case name == "IOT":
		return syscall.SIGABRT, true
	case name == "CLD":
		return syscall.SIGCHLD, true
	case name == ioName:
		return syscall.SIGIO, true
	case strings.HasPrefix(name, "RTMIN"):
		return realtime(firstRealtime, name[len("RTMIN"):])
	case strings.HasPrefix(name, "RTMAX"):
		return realtime(Last, name[len("RTMAX"):])
	}
	sig := unix.SignalNum("SIG" + name)
	return sig, sig != 0
}

func realtime(base syscall.Signal, offset string) (syscall.Signal, bool) {
	n, err := strconv.ParseInt(offset, 10, 16)
	if err != nil && offset != "" {
		return 0, false
	}
	sig := base + syscall.Signal(n)
	return sig, sig >= firstRealtime && sig <= Last
}
