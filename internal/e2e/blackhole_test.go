//go:build unix

package e2e

import (
	"net"
	"net/netip"
	"runtime"
	"syscall"
)

// blackHole returns a loopback port whose backlog is full, so that a connect gets no answer.
func blackHole(host string, cleanup func(func())) (int, error) {
	if runtime.GOOS == "darwin" {
		return boundPort(netip.MustParseAddr(host), cleanup)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return 0, err
	}
	cleanup(func() { _ = listener.Close() })
	raw, _ := listener.(*net.TCPListener).SyscallConn()
	_ = raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 0) })
	if err != nil {
		return 0, err
	}
	filler, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	cleanup(func() { _ = filler.Close() })
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// boundPort is for macOS, which resets a connect to a full backlog, but ignores one to a socket that does not listen.
func boundPort(host netip.Addr, cleanup func(func())) (int, error) {
	family, address := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Addr: host.As16()})
	if host.Is4() {
		family, address = syscall.AF_INET, &syscall.SockaddrInet4{Addr: host.As4()}
	}
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(fd)
	cleanup(func() { _ = syscall.Close(fd) })
	err = syscall.Bind(fd, address)
	if err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	if host.Is4() {
		return bound.(*syscall.SockaddrInet4).Port, nil
	}
	return bound.(*syscall.SockaddrInet6).Port, nil
}
