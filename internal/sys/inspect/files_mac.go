//go:build darwin || standin

package inspect

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/sys/xnu"
	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// fileTable has what File does not keep of one process's descriptors.
type fileTable struct {
	pipes   []pipeEnd
	sockets []xnu.Socket
	hasFIFO bool
}

type pipeEnd struct {
	fd int
	xnu.PipeEnd
}

// Identify returns what File.Path would be for one of our own descriptors.
func Identify(fd int) string {
	descriptors, _ := xnu.System().Descriptors(os.Getpid())
	i := slices.IndexFunc(descriptors, func(d abi.FDInfo) bool { return int(d.FD) == fd })
	if i < 0 {
		return ""
	}
	file, _ := new(fileTable).read(os.Getpid(), descriptors[i])
	return file.Path
}

// readFiles reads only the sockets, unless it is told to read every file.
func readFiles(p *Process, every bool) (table fileTable) {
	descriptors, err := xnu.System().Descriptors(p.PID)
	p.Files, p.FilesHidden = nil, xnu.IsRefusal(err)
	for _, d := range descriptors {
		if !every && d.Type != abi.PROX_FDTYPE_SOCKET {
			continue
		}
		file, err := table.read(p.PID, d)
		if err == nil {
			p.Files = append(p.Files, file)
		}
		// A sandbox hides single paths, and a terminal that has been revoked has none.
		p.FilesHidden = p.FilesHidden || xnu.IsRefusal(err) && d.Type != abi.PROX_FDTYPE_VNODE
	}
	return table
}

func (t *fileTable) read(pid int, d abi.FDInfo) (File, error) {
	kernel, fd := xnu.System(), int(d.FD)
	switch d.Type {
	case abi.PROX_FDTYPE_VNODE:
		vnode, err := kernel.Vnode(pid, fd)
		t.hasFIFO = t.hasFIFO || vnode.Type == abi.S_IFIFO
		return File{FD: fd, Kind: kindOf(vnode), Path: vnode.Path, Offset: vnode.Offset}, err
	case abi.PROX_FDTYPE_PIPE:
		end, err := kernel.PipeEnd(pid, fd)
		t.pipes = append(t.pipes, pipeEnd{fd, end})
		return File{FD: fd, Kind: FilePipe, Path: "pipe:" + strconv.FormatUint(end.Pipe, 16)}, err
	case abi.PROX_FDTYPE_SOCKET:
		socket, err := kernel.Socket(pid, fd)
		t.sockets = append(t.sockets, socket)
		return File{
			FD: fd, Kind: FileSocket, Path: "socket:" + strconv.FormatUint(socket.ID, 16), Socket: socketOf(socket),
		}, err
	}
	return File{FD: fd}, nil
}

func kindOf(vnode xnu.Vnode) FileKind {
	switch {
	case vnode.Type == abi.S_IFREG:
		return FileRegular
	case vnode.Type == abi.S_IFIFO:
		return FilePipe
	case vnode.Type == abi.S_IFCHR && strings.HasPrefix(vnode.Path, "/dev/tty"):
		return FileTerminal
	}
	return FileOther
}

// socketOf returns nil for one that neither listens nor has a peer.
func socketOf(found xnu.Socket) *Socket {
	s := &Socket{ID: found.ID, Local: found.Local, Remote: found.Remote, Peer: found.PeerPath}
	isTCP := found.Kind == abi.SOCKINFO_TCP
	switch {
	case isTCP && found.TCPState == abi.TSI_S_LISTEN:
		s.State = Listening
	case isTCP && found.TCPState == abi.TSI_S_SYN_SENT:
		s.State = Connecting
	case isTCP && (found.TCPState == abi.TSI_S_ESTABLISHED || found.TCPState == abi.TSI_S_FIN_WAIT_2):
	case found.Kind == abi.SOCKINFO_IN && found.Type == abi.SOCK_DGRAM && found.Remote.Port() != 0:
		s.Protocol = UDP
	case found.Kind == abi.SOCKINFO_UN && found.PeerID != 0:
		s.Protocol = Unix
	default:
		return nil
	}
	return s
}

// uncounted names the ways in which the process could move data unseen. A pipe counts for its reader.
func (t *fileTable) uncounted() Channels {
	channels := ThroughChildren
	readsAnother := func(end pipeEnd) bool {
		isOwn := slices.ContainsFunc(t.pipes, func(other pipeEnd) bool {
			return !other.Reads && other.Pipe == end.Pipe
		})
		return end.Reads && !end.Widowed && !isOwn
	}
	if t.hasFIFO || slices.ContainsFunc(t.pipes, readsAnother) || slices.ContainsFunc(t.sockets, t.leadsToAnother) {
		channels |= ThroughPipes
	}
	if slices.ContainsFunc(t.sockets, carriesData) {
		channels |= ThroughNetwork
	}
	return channels
}

// leadsToAnother leaves out a pair within the process, and the system's resolver and log.
func (t *fileTable) leadsToAnother(s xnu.Socket) bool {
	return s.Kind == abi.SOCKINFO_UN && s.Type == abi.SOCK_STREAM &&
		s.PeerID != 0 && !strings.HasSuffix(s.PeerPath, "/mDNSResponder") &&
		!slices.ContainsFunc(t.sockets, func(other xnu.Socket) bool { return other.ID == s.PeerID })
}

// carriesData is true of a connection that is past its handshake, and of UDP other than a lookup.
func carriesData(s xnu.Socket) bool {
	const dns = 53
	return s.Kind == abi.SOCKINFO_TCP && s.TCPState >= abi.TSI_S_ESTABLISHED ||
		s.Kind == abi.SOCKINFO_IN && s.Remote.Port() != 0 && s.Remote.Port() != dns
}
