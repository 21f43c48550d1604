// Functions whose frames are known to the byte, so that a test can lay out a stack for them. They never run.
// A label names the address after a call, or a place where a thread may stand.
#define BEGIN(name) .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH(size) stp x29, x30, [sp, -size]!; .cfi_def_cfa_offset size; .cfi_offset 29, -size; .cfi_offset 30, 8 - size; mov x29, sp

BEGIN(_start)
	.cfi_undefined 30
	bl main
after_main:
	udf 0
END(_start)

BEGIN(main)
	PUSH(16)
	bl plain
after_plain:
	bl signed
after_signed:
	bl wrapper
after_wrapper:
	bl framed
after_framed:
	bl twice
after_twice:
	blr x0
after_unknown:
	ret
END(main)

BEGIN(leaf)
	svc 0
in_leaf:
	ret
END(leaf)

BEGIN(plain)
	PUSH(32)
	bl leaf
plain_after_leaf:
	bl stub
plain_after_stub:
	ret
END(plain)

BEGIN(signed)
	hint 25 // paciasp
	.cfi_negate_ra_state
in_prologue:
	PUSH(16)
	bl leaf
signed_after_leaf:
	ret
END(signed)

BEGIN(wrapper)
	b plain
END(wrapper)

// As LLVM does, this keeps its variables below the saved registers, and goes by the frame pointer.
BEGIN(framed)
	sub sp, sp, 80
	stp x29, x30, [sp, 64]
	add x29, sp, 64
	.cfi_def_cfa 29, 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	bl leaf
	ret
END(framed)

BEGIN(twice)
	PUSH(16)
	bl leaf
	bl leaf
	ret
END(twice)

// No table describes these two.
	.type stub, %function
stub:
	br x17
	.size stub, . - stub
sigreturn:
	mov x8, 139
	svc 0
