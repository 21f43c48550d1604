package abi

// These are taken from xnu's source. The test holds each against the headers only if those have it,
// which the ones that come with zig do not.

// The calls of proc_info, from bsd/sys/proc_info_private.h.
const (
	PROC_INFO_CALL_LISTPIDS  = 1
	PROC_INFO_CALL_PIDINFO   = 2
	PROC_INFO_CALL_PIDFDINFO = 3
	PROC_INFO_CALL_PIDRUSAGE = 9
)

// A reader or a writer sleeps on a pipe, from bsd/sys/pipe.h. Both are flags of the reading end.
const (
	PIPE_WANTR = 0x8
	PIPE_WANTW = 0x10
)

// PID_MAX is from bsd/sys/proc_internal.h.
const PID_MAX = 99999
