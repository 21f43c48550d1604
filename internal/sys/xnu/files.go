package xnu

import (
	"encoding/binary"
	"net/netip"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// Descriptors lists a process's open files, in order.
func (k Kernel) Descriptors(pid int) ([]abi.FDInfo, error) {
	return askList[abi.FDInfo](k, abi.PROC_INFO_CALL_PIDINFO, pid, abi.PROC_PIDLISTFDS)
}

// Vnode is an open file that has a path.
type Vnode struct {
	// Type is one of abi's S_IF constants.
	Type   int
	Path   string
	Offset int64
}

// Vnode has the kernel stat the file, which may hang on a dead network file system.
func (k Kernel) Vnode(pid, fd int) (Vnode, error) {
	info, err := ask[abi.VnodeInfo](k, abi.PROC_INFO_CALL_PIDFDINFO, pid, abi.PROC_PIDFDVNODEPATHINFO, uint64(fd))
	return Vnode{Type: int(info.Mode & abi.S_IFMT), Path: cString(info.Path[:]), Offset: info.Offset}, err
}

// PipeEnd is one end of an unnamed pipe.
type PipeEnd struct {
	// Pipe is the same for both ends, while the reading one is open.
	Pipe  uint64
	Reads bool
	// Widowed means that the other end is closed.
	Widowed bool
	// These say that some process has gone to sleep in a read or a write, and that the other side has not
	// woken it since. They show only at the reading end.
	ReaderSleeps, WriterSleeps bool
}

// PipeEnd reads one descriptor.
func (k Kernel) PipeEnd(pid, fd int) (PipeEnd, error) {
	info, err := ask[abi.PipeInfo](k, abi.PROC_INFO_CALL_PIDFDINFO, pid, abi.PROC_PIDFDPIPEINFO, uint64(fd))
	end := PipeEnd{
		Pipe: info.Handle, Reads: info.OpenFlags&abi.FREAD != 0, Widowed: info.Peer == 0,
		ReaderSleeps: info.Status&abi.PIPE_WANTR != 0, WriterSleeps: info.Status&abi.PIPE_WANTW != 0,
	}
	if !end.Reads && !end.Widowed {
		end.Pipe = info.Peer
	}
	return end, err
}

// Socket is one socket. The kernel does not show how many bytes it has carried.
type Socket struct {
	// ID tells it from the others that are open, and an internet socket from earlier ones too.
	ID uint64
	// Kind, Type and TCPState are among abi's SOCKINFO, SOCK and TSI_S constants.
	Kind, Type, TCPState int
	Local, Remote        netip.AddrPort
	// PeerID and PeerPath are those of a Unix socket's other end, if it has them.
	PeerID   uint64
	PeerPath string
}

// Socket reads one descriptor.
func (k Kernel) Socket(pid, fd int) (Socket, error) {
	buffer := make([]byte, sizeOf[abi.InetSocketInfo]())
	count, err := k.Calls.ProcInfo(abi.PROC_INFO_CALL_PIDFDINFO, pid, abi.PROC_PIDFDSOCKETINFO, uint64(fd), buffer)
	if err != nil {
		return Socket{}, err
	}
	inet, err := decode[abi.InetSocketInfo](buffer[:count])
	s := Socket{ID: inet.Handle, Kind: int(inet.Kind), Type: int(inet.Type)}
	switch s.Kind {
	case abi.SOCKINFO_IN, abi.SOCKINFO_TCP:
		// A handle stands for an address in the kernel, which the next socket is likely to get again.
		s.ID, s.TCPState = s.ID+inet.Generation, int(inet.TCPState)
		s.Local = endpoint(inet.Local, inet.LocalPort, inet.Versions)
		s.Remote = endpoint(inet.Remote, inet.RemotePort, inet.Versions)
	case abi.SOCKINFO_UN:
		local, _ := decode[abi.UnixSocketInfo](buffer)
		s.PeerID, s.PeerPath = local.Peer, cString(local.PeerPath[:])
	}
	return s, err
}

func endpoint(raw [16]byte, port [4]byte, versions uint8) netip.AddrPort {
	address := netip.AddrFrom16(raw).Unmap()
	if versions&abi.INI_IPV4 != 0 {
		address = netip.AddrFrom4([4]byte(raw[12:]))
	} else if address.IsLinkLocalUnicast() {
		raw[2], raw[3] = 0, 0 // The kernel keeps the interface's number there.
		address = netip.AddrFrom16(raw)
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(port[:]))
}
