package abi

// The parts of a sysctl's name.
const (
	CTL_KERN       = 1
	KERN_PROC      = 14
	KERN_PROCARGS2 = 49
	KERN_PROC_ALL  = 0
	KERN_PROC_PID  = 1
	KERN_PROC_PGRP = 2
)

// A process's status, and its flags for being on the way out and for having called exec.
const (
	SRUN    = 2
	SSTOP   = 4
	SZOMB   = 5
	P_WEXIT = 0x2000
	P_EXEC  = 0x4000
)

// The flavours of proc_info.
const (
	PROC_ALL_PIDS  = 1
	PROC_PPID_ONLY = 6

	PROC_PIDLISTFDS       = 1
	PROC_PIDTASKALLINFO   = 2
	PROC_PIDTHREADINFO    = 5
	PROC_PIDLISTTHREADS   = 6
	PROC_PIDVNODEPATHINFO = 9
	PROC_PIDPATHINFO      = 11

	PROC_PIDPATHINFO_MAXSIZE = 4096

	PROC_PIDFDVNODEPATHINFO = 2
	PROC_PIDFDSOCKETINFO    = 3
	PROC_PIDFDPIPEINFO      = 6

	RUSAGE_INFO_V4 = 4
)

// A thread's states.
const (
	TH_STATE_RUNNING         = 1
	TH_STATE_STOPPED         = 2
	TH_STATE_WAITING         = 3
	TH_STATE_UNINTERRUPTIBLE = 4
)

// The types of descriptor and of file, a file's flag for reading, and the request for a pipe's content.
const (
	PROX_FDTYPE_VNODE  = 1
	PROX_FDTYPE_SOCKET = 2
	PROX_FDTYPE_KQUEUE = 5
	PROX_FDTYPE_PIPE   = 6

	S_IFMT  = 0o170000
	S_IFIFO = 0o010000
	S_IFCHR = 0o020000
	S_IFREG = 0o100000

	FREAD    = 1
	FWRITE   = 2
	FIONREAD = 0x4004667f
)

// The kinds, types and states of sockets.
const (
	SOCKINFO_IN  = 1
	SOCKINFO_TCP = 2
	SOCKINFO_UN  = 3

	SOCK_STREAM = 1
	SOCK_DGRAM  = 2

	INI_IPV4 = 1
	INI_IPV6 = 2

	TSI_S_LISTEN      = 1
	TSI_S_SYN_SENT    = 2
	TSI_S_ESTABLISHED = 4
	TSI_S__CLOSE_WAIT = 5
	TSI_S_FIN_WAIT_1  = 6
	TSI_S_FIN_WAIT_2  = 9
)

// The filters, flags and notes of kqueue.
const (
	EVFILT_PROC = -5
	EVFILT_USER = -10

	EV_ADD   = 0x1
	EV_CLEAR = 0x20

	NOTE_EXIT    = 0x80000000
	NOTE_FORK    = 0x40000000
	NOTE_TRIGGER = 0x01000000
)

// The kinds of id for waitid, and the codes of its news.
const (
	P_ALL  = 0
	P_PID  = 1
	P_PGID = 2

	CLD_EXITED  = 1
	CLD_KILLED  = 2
	CLD_DUMPED  = 3
	CLD_STOPPED = 5
)
