package inspect

import (
	"errors"
	"net"
	"net/netip"
)

// ReadStatus is not supported by this back end.
func ReadStatus(*Process) (Status, error) { return Status{}, errors.ErrUnsupported }

// OpenExterior is not supported by this back end.
func OpenExterior(*Process) (*Exterior, error) { return nil, errors.ErrUnsupported }

// MayHoldSuspend is true, since this back end sees no signals.
func MayHoldSuspend(*Process) bool { return true }

// InitialVariable is "", since this back end does not see environments.
func InitialVariable(int, string) string { return "" }

// PeerPID is not supported by this back end.
func PeerPID(*net.UnixConn) (int, error) { return 0, errors.ErrUnsupported }

// ListeningAddresses is not supported by this back end.
func ListeningAddresses(int) ([]netip.AddrPort, error) { return nil, errors.ErrUnsupported }
