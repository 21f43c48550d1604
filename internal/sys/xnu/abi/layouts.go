// Package abi has the layouts and numbers of macOS's kernel, which are the same on arm64 and amd64.
//
// A constant has its name in C. A struct's first tag names the C type, and each further tag a member;
// the gaps are explicit, so that encoding/binary can read it. A test holds all of that against Apple's
// headers.
package abi

// KinfoProc is one entry of the sysctl kern.proc.
type KinfoProc struct {
	_              struct{} `c:"struct kinfo_proc"`
	StartSeconds   int64    `c:"kp_proc.p_starttime.tv_sec"`
	StartMicros    int32    `c:"kp_proc.p_starttime.tv_usec"`
	_              [20]byte
	Flags          uint32 `c:"kp_proc.p_flag"`
	Status         int8   `c:"kp_proc.p_stat"`
	_              [3]byte
	PID            int32 `c:"kp_proc.p_pid"`
	_              [188]byte
	IgnoredSignals uint32 `c:"kp_proc.p_sigignore"`
	CaughtSignals  uint32 `c:"kp_proc.p_sigcatch"`
	_              [3]byte
	Name           [17]byte `c:"kp_proc.p_comm"`
	_              [20]byte
	StopSignal     uint16 `c:"kp_proc.p_xstat"`
	_              [278]byte
	Parent         int32 `c:"kp_eproc.e_ppid"`
	Group          int32 `c:"kp_eproc.e_pgid"`
	_              [80]byte
}

// TaskAllInfo is the answer to PROC_PIDTASKALLINFO. Its times are in Mach ticks.
type TaskAllInfo struct {
	_          struct{} `c:"struct proc_taskallinfo"`
	_          [64]byte
	Name       [32]byte `c:"pbsd.pbi_name"`
	_          [48]byte
	Resident   uint64 `c:"ptinfo.pti_resident_size"`
	UserTime   uint64 `c:"ptinfo.pti_total_user"`
	SystemTime uint64 `c:"ptinfo.pti_total_system"`
	_          [52]byte
	Threads    int32 `c:"ptinfo.pti_threadnum"`
	Running    int32 `c:"ptinfo.pti_numrunning"`
	_          [4]byte
}

// ThreadInfo is the answer to PROC_PIDTHREADINFO. Its times are in nanoseconds.
type ThreadInfo struct {
	_          struct{} `c:"struct proc_threadinfo"`
	UserTime   uint64   `c:"pth_user_time"`
	SystemTime uint64   `c:"pth_system_time"`
	_          [8]byte
	RunState   int32 `c:"pth_run_state"`
	_          [20]byte
	Name       [64]byte `c:"pth_name"`
}

// Rusage is the answer to RUSAGE_INFO_V4. Its times are in Mach ticks.
type Rusage struct {
	_               struct{} `c:"struct rusage_info_v4"`
	_               [72]byte
	Footprint       uint64 `c:"ri_phys_footprint"`
	_               [16]byte
	ChildUserTime   uint64 `c:"ri_child_user_time"`
	ChildSystemTime uint64 `c:"ri_child_system_time"`
	_               [24]byte
	ChildLifetimes  uint64 `c:"ri_child_elapsed_abstime"`
	DiskRead        uint64 `c:"ri_diskio_bytesread"`
	DiskWritten     uint64 `c:"ri_diskio_byteswritten"`
	_               [72]byte
	LogicalWrites   uint64 `c:"ri_logical_writes"`
	_               [56]byte
}

// FDInfo is one entry of PROC_PIDLISTFDS.
type FDInfo struct {
	_    struct{} `c:"struct proc_fdinfo"`
	FD   int32    `c:"proc_fd"`
	Type uint32   `c:"proc_fdtype"`
}

// VnodeInfo is the answer to PROC_PIDFDVNODEPATHINFO.
type VnodeInfo struct {
	_      struct{} `c:"struct vnode_fdinfowithpath"`
	_      [8]byte
	Offset int64 `c:"pfi.fi_offset"`
	_      [12]byte
	Mode   uint16 `c:"pvip.vip_vi.vi_stat.vst_mode"`
	_      [146]byte
	Path   [1024]byte `c:"pvip.vip_path"`
}

// FolderInfo is the answer to PROC_PIDVNODEPATHINFO.
type FolderInfo struct {
	_   struct{} `c:"struct proc_vnodepathinfo"`
	_   [152]byte
	Dir [1024]byte `c:"pvi_cdir.vip_path"`
	_   [1176]byte
}

// PipeInfo is the answer to PROC_PIDFDPIPEINFO, about one end of a pipe.
type PipeInfo struct {
	_         struct{} `c:"struct pipe_fdinfo"`
	OpenFlags uint32   `c:"pfi.fi_openflags"`
	_         [156]byte
	Handle    uint64 `c:"pipeinfo.pipe_handle"`
	Peer      uint64 `c:"pipeinfo.pipe_peerhandle"`
	Status    uint32 `c:"pipeinfo.pipe_status"`
	_         [4]byte
}

// InetSocketInfo is the answer to PROC_PIDFDSOCKETINFO if Kind is SOCKINFO_IN or SOCKINFO_TCP.
// A port is in network order, in the first two bytes of an int. An IPv4 address is in the last four.
type InetSocketInfo struct {
	_          struct{} `c:"struct socket_fdinfo"`
	_          [160]byte
	Handle     uint64 `c:"psi.soi_so"`
	_          [8]byte
	Type       int32 `c:"psi.soi_type"`
	_          [76]byte
	Kind       int32 `c:"psi.soi_kind"`
	_          [4]byte
	RemotePort [4]byte `c:"psi.soi_proto.pri_in.insi_fport"`
	LocalPort  [4]byte `c:"psi.soi_proto.pri_in.insi_lport"`
	Generation uint64  `c:"psi.soi_proto.pri_in.insi_gencnt"`
	_          [8]byte
	Versions   uint8 `c:"psi.soi_proto.pri_in.insi_vflag"`
	_          [7]byte
	Remote     [16]byte `c:"psi.soi_proto.pri_in.insi_faddr"`
	Local      [16]byte `c:"psi.soi_proto.pri_in.insi_laddr"`
	_          [16]byte
	TCPState   int32 `c:"psi.soi_proto.pri_tcp.tcpsi_state"`
	_          [444]byte
}

// UnixSocketInfo is the same answer if Kind is SOCKINFO_UN.
type UnixSocketInfo struct {
	_        struct{} `c:"struct socket_fdinfo"`
	_        [160]byte
	Handle   uint64 `c:"psi.soi_so"`
	_        [8]byte
	Type     int32 `c:"psi.soi_type"`
	_        [76]byte
	Kind     int32 `c:"psi.soi_kind"`
	_        [4]byte
	Peer     uint64 `c:"psi.soi_proto.pri_un.unsi_conn_so"`
	_        [265]byte
	PeerPath [104]byte `c:"psi.soi_proto.pri_un.unsi_caddr.ua_sun.sun_path"`
	_        [151]byte
}

// Kevent is a change to a kqueue, or an event from one.
type Kevent struct {
	_      struct{} `c:"struct kevent"`
	Ident  uint64   `c:"ident"`
	Filter int16    `c:"filter"`
	Flags  uint16   `c:"flags"`
	Notes  uint32   `c:"fflags"`
	_      [16]byte
}

// Siginfo is what waitid fills in.
type Siginfo struct {
	_      struct{} `c:"siginfo_t"`
	_      [8]byte
	Code   int32 `c:"si_code"`
	PID    int32 `c:"si_pid"`
	_      [4]byte
	Status int32 `c:"si_status"`
	_      [80]byte
}

// Sigaction is what the kernel's own sigaction takes.
type Sigaction struct {
	_       struct{} `c:"struct __sigaction"`
	Handler uint64   `c:"__sigaction_u"`
	_       [16]byte
}

// Timebase is the length of a Mach tick in nanoseconds, as a fraction.
type Timebase struct {
	_           struct{} `c:"struct mach_timebase_info"`
	Numerator   uint32   `c:"numer"`
	Denominator uint32   `c:"denom"`
}
