package reach

import (
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
)

var errBlocked = errors.New("its proxy blocks that host")

// blockedByProxy knows the mark that the proxies of Claude Code and Codex put on a refusal of their own.
func blockedByProxy(response *http.Response) bool {
	return response.StatusCode == http.StatusForbidden &&
		strings.HasPrefix(response.Header.Get("X-Proxy-Error"), "blocked")
}

// isForbidden reports whether a try has failed by a sandbox's rule, which no later try would get past.
func isForbidden(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return strings.HasSuffix(lookup.Err, "socket: operation not permitted") // It keeps only the text of its cause.
	}
	operation, ok := errors.AsType[*net.OpError](err)
	if !ok || !errors.Is(err, fs.ErrPermission) {
		return errors.Is(err, errBlocked)
	}
	// On Linux, a cluster's load balancer refuses a connect in the same way until the service has a member.
	call, ok := errors.AsType[*os.SyscallError](err)
	return ok && call.Syscall == "socket" || isLoopback(operation.Addr) || runtime.GOOS != "linux"
}

// OnlyLoopback reports whether this process is known to have no other network interface.
func OnlyLoopback() bool {
	interfaces, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
}
