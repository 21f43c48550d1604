//go:build !go1.27

#include "textflag.h"

TEXT ·inheritedHandlers(SB), NOSPLIT, $0-8
	LEAQ runtime·fwdSig(SB), AX
	MOVQ AX, ret+0(FP)
	RET
