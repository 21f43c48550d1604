//go:build !go1.27

#include "textflag.h"

TEXT ·inheritedHandlers(SB), NOSPLIT, $0-8
	MOVD $runtime·fwdSig(SB), R0
	MOVD R0, ret+0(FP)
	RET
