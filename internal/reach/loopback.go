package reach

import (
	"errors"
	"net"
	"os"
	"strconv"
	"time"
)

// AcceptsOnLoopback reports whether a TCP port has a listener on 127.0.0.1 or ::1, by connecting to it.
// It fails if a sandbox does not allow that.
func AcceptsOnLoopback(port int) (bool, error) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		connection, err := net.DialTimeout("tcp", net.JoinHostPort(host, strconv.Itoa(port)), 100*time.Millisecond)
		switch {
		case err == nil:
			_ = connection.Close()
			return true, nil
		case os.IsTimeout(err):
			return true, nil // Its backlog is full.
		case errors.Is(err, os.ErrPermission):
			return false, err
		}
	}
	return false, nil
}
