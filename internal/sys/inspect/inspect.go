// Package inspect takes read-only snapshots of processes, their sockets and their locks.
//
// Each system has a back end. Linux's reads /proc and netlink. That for macOS, in the files named
// *_mac.go, asks the kernel through the package xnu and sees less; on Linux the build tag "standin"
// selects it. Whatever a back end cannot see is marked as hidden or left empty.
package inspect

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// State is the scheduler's letter for a process or thread.
type State byte

// The states that matter here.
const (
	Running  State = 'R'
	Sleeping State = 'S'
	Disk     State = 'D'
	Stopped  State = 'T'
	Zombie   State = 'Z'
)

// Process is one process. The fields from Threads on are filled only by [Inspect].
type Process struct {
	PID, Parent, Group int
	// Start tells this process from a later one with the same pid. It counts in [StartUnit].
	Start uint64
	// Name is a base name, without arguments.
	Name  string
	State State
	// Hidden means that the system shows no more than its pid, parent and group, as it does for a setuid
	// program under hidepid. ParentStart is then its parent's Start.
	Hidden      bool
	ParentStart uint64
	// Unproved means that only the number of its group, which may have been reused, puts it in a tree.
	Unproved bool
	// Forked means that it has started no program since its fork.
	Forked bool
	// Exiting means that it is dead but for releasing its resources.
	Exiting bool
	// StopSignal is what stopped it, if known.
	StopSignal              sys.Signal
	IgnoresTTIN, IgnoresINT bool
	// CPU includes the children that it has reaped, and ChildFaults changes whenever it reaps one. Where faults
	// are not counted, it changes only for a child that has had a tick of CPU time.
	CPU         time.Duration
	ChildFaults uint64
	ThreadCount int
	// Resident is the memory that it holds, in bytes, or 0 if that is unknown.
	Resident int64

	Threads []Thread
	Files   []File
	// FilesHidden means that Files says nothing.
	FilesHidden bool
	// IO is nil if hidden.
	IO *IO
	// Arguments is its command line, if a deep look has read that. It may hold secrets.
	Arguments []string
}

// Same reports whether two readings are of one process.
func (p *Process) Same(other *Process) bool { return p.PID == other.PID && p.Start == other.Start }

// File returns the open file with the given descriptor, or nil.
func (p *Process) File(fd int) *File {
	if i, found := slices.BinarySearchFunc(p.Files, fd, func(f File, fd int) int { return f.FD - fd }); found {
		return &p.Files[i]
	}
	return nil
}

// HasBothEnds reports whether a file is one end of a pipe or a socket pair within the process.
func (p *Process) HasBothEnds(end *File) bool {
	const lastStandardFile = 2
	return end.FD > lastStandardFile && slices.ContainsFunc(p.Files, func(other File) bool {
		if end.Socket != nil && other.Socket != nil {
			return end.Socket.PeerID == other.Socket.ID
		}
		return end.Kind == FilePipe && other.Path == end.Path && other.FD != end.FD && other.FD > lastStandardFile
	})
}

// IO counts calls such as read and write, but not recv and send.
type IO struct {
	ReadBytes, WriteBytes, WriteCalls uint64
	// Storage counts bytes fetched from or bound for a disk.
	Storage uint64
	// Uncounted are the ways in which the process could move data without any count showing it. It can have
	// done so only if it has run, which its CPU time or its threads' wake-ups show, unless RunsUnseen is set.
	Uncounted  Channels
	RunsUnseen bool
	// NetworkBytes is what has arrived for anyone in the process's network namespace, or 0 if that is unknown.
	// It is read only with ThroughNetwork.
	NetworkBytes uint64
}

// Channels is a set of ways to move data.
type Channels uint8

// The ways.
const (
	// ThroughChildren is the traffic of children that have ended.
	ThroughChildren Channels = 1 << iota
	// ThroughPipes includes Unix sockets.
	ThroughPipes
	ThroughNetwork
	// ThroughFiles is any read or write at all.
	ThroughFiles
	// ByReading is progress through a file. ReadBytes counts that, but among all other reads.
	ByReading
)

// Footprint is the memory of one process, as far as the system shows it.
type Footprint struct {
	// Share counts each page by the process's share in it, so that these add up.
	Share int64
	// Inherited and Mapped are for a process whose shares are not shown, and count each page in full. Its
	// forks and what it was forked from may have the pages of Inherited too, and any process those of Mapped.
	Inherited, Mapped int64
	// Hidden means that the system shows none of it.
	Hidden bool
}

// Total counts all of it, and so a shared page perhaps more than once.
func (f Footprint) Total() int64 { return f.Share + f.Inherited + f.Mapped }

// ErrPartlyHidden means that nothing was found among the processes that can be seen, and that others cannot.
var ErrPartlyHidden = errors.New("the system hides some processes")

// Call is the class of system call in which a thread sits.
type Call uint8

// The classes of call.
const (
	CallHidden Call = iota
	CallOther
	CallRead // Also recv and accept.
	CallWrite
	CallConnect
	CallPoll // poll, select or epoll.
	CallLock
	CallSleep // Also pause.
	CallFutex
	CallChild
	CallOpenFIFO
	CallIoctl
)

// Thread is one thread and what it waits for.
type Thread struct {
	ID    int
	Name  string
	State State
	Call  Call
	// Waits are the descriptors that the call is about.
	Waits []Wait
	// Unlisted means that it may wait for more than that, such as for a descriptor to be hung up.
	Unlisted bool
	// PublicFutex is the address of the futex on which it waits, unless that is marked as private to the process.
	PublicFutex uint64
	// Timed means that the call will end by itself, and Timeout is after how long, if known.
	Timed   bool
	Timeout time.Duration
	// Runnable is the time spent on a CPU or in the queue for one.
	Runnable time.Duration
	Wakeups  uint64
}

// Wait is a thread's interest in one descriptor.
type Wait struct {
	FD    int
	Write bool
	// Standing marks an edge-triggered registration, as Go makes for every socket, wanted or not.
	Standing bool
}

// FileKind is the class of an open file.
type FileKind uint8

// The classes of file.
const (
	FileOther FileKind = iota
	FileRegular
	FileSocket
	FilePipe
	FileTerminal
	// FileWatcher is an inotify instance with at least one watch.
	FileWatcher
	FileTimer
	FileEpoll
)

// File is one open descriptor. A process's files are sorted by FD.
type File struct {
	FD   int
	Kind FileKind
	// Path is also an identity for pipes and sockets, as in "pipe:[123]".
	Path string
	// Offset is the position in a regular file.
	Offset int64
	// Socket is nil unless this is a TCP, UDP or Unix socket that is listening or has a peer.
	Socket *Socket
	// Locks are set, by a deep look, for a file that the process may be waiting to lock.
	Locks []Lock
}

// Lock is a file lock that is held.
type Lock struct {
	// PID is 0 if the holder cannot be seen.
	PID       int
	Program   string
	Exclusive bool
	// Own means that it is held through this very descriptor or by this very process.
	Own bool
}

// Protocol is a socket's protocol.
type Protocol uint8

// The protocols.
const (
	TCP Protocol = iota
	UDP
	Unix
)

// SocketState is how far a socket has come.
type SocketState uint8

// The socket states.
const (
	Connected SocketState = iota
	Connecting
	Listening
	// PeerUnknown is a connected Unix socket, of which the system does not say where it leads.
	PeerUnknown
)

// Socket is one socket.
type Socket struct {
	// ID tells it from other sockets while it is open.
	ID            uint64
	Protocol      Protocol
	State         SocketState
	Local, Remote netip.AddrPort
	// Peer is the name of a Unix socket's other end. Only the client's side has one.
	Peer string
	// PeerID is the ID of a Unix socket's other end, or 0 if that is unknown.
	PeerID uint64
	// Counted means that the fields below are known.
	Counted              bool
	Sent, Received       uint64
	SinceSend, SinceRecv time.Duration
	// SegmentsOut and SegmentsIn count the packets that carried data, or are 0 if the system does not.
	SegmentsOut, SegmentsIn uint32
	// AckedLater means that the peer has acknowledged something since it last sent data.
	AckedLater bool
}

// Address names the peer. It is "" if the system does not, as gVisor during a handshake.
func (s *Socket) Address() string {
	switch {
	case s.Protocol == Unix:
		return s.Peer
	case s.Remote.Port() == 0:
		return ""
	}
	return s.Remote.String()
}

// Snapshot is a process tree at one moment.
type Snapshot struct {
	Processes []Process
	// Blind says why sockets could not be seen, or is "".
	Blind string
	// SocketsAge is how long before the snapshot's end its sockets were read, which is when their times count from.
	SocketsAge time.Duration
}

// Depth says how much a look may cost.
type Depth uint8

const (
	// Activity sees enough to tell work from waiting.
	Activity Depth = iota
	// Deep also reads command lines and finds the holders of locks, which can take tens of milliseconds.
	Deep
)

// ListeningPorts returns the TCP ports on which the process listens, with repeats.
func (p *Process) ListeningPorts() []int {
	var ports []int
	for _, file := range p.Files {
		if s := file.Socket; s != nil && s.Protocol == TCP && s.State == Listening {
			ports = append(ports, int(s.Local.Port()))
		}
	}
	return ports
}
