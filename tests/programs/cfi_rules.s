# One function that has every kind of CFI rule, and one whose instructions make no sense.
	.text
	.globl rules, remembered, restored, damaged, main
main:
rules:
	.cfi_startproc
	.cfi_signal_frame
	nop
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16
	.cfi_val_offset %rbx, -24
	.cfi_register %r12, %rax
	.cfi_undefined %r13
	.cfi_same_value %rdi
	.cfi_escape 0x10, 14, 2, 0x77, 8 # r14 is saved at rsp + 8
	.cfi_escape 0x16, 15, 1, 0x35    # r15 is 5
remembered:
	nop
	.cfi_remember_state
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	nop
	.cfi_restore_state
restored:
	ret
	.cfi_endproc

damaged:
	.cfi_startproc
	.cfi_escape 0x0b # DW_CFA_restore_state, with nothing remembered
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
