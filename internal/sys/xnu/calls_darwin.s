#include "textflag.h"

// Each variable of calls_darwin.go holds the address of a jump to the imported function.
#define JUMP(variable, jump, imported) \
	GLOBL variable(SB), RODATA, $8; \
	DATA variable(SB)/8, $jump<>(SB); \
	TEXT jump<>(SB), NOSPLIT, $0-0; \
	JMP imported(SB)

JUMP(·sysctlJump, sysctl, libc_sysctl)
JUMP(·procInfoJump, procInfo, libc_proc_info)
JUMP(·timebaseJump, timebase, libc_mach_timebase_info)
JUMP(·waitidJump, waitid, libc_waitid)
JUMP(·keventJump, kevent, libc_kevent)
