//go:build !linux || standin

package inspect

import (
	"errors"
	"net"
	"net/netip"
)

// ReadStatus is not supported by this back end.
func ReadStatus(*Process) (Status, error) { return Status{}, errors.ErrUnsupported }

// InitialVariable is "", since this back end does not see environments.
func InitialVariable(int, string) string { return "" }

// PeerPID is not supported by this back end.
func PeerPID(*net.UnixConn) (int, error) { return 0, errors.ErrUnsupported }

// ListeningAddresses is not supported by this back end.
func ListeningAddresses(int) ([]netip.AddrPort, error) { return nil, errors.ErrUnsupported }
