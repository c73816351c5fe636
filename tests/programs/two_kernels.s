# A line map as nvcc writes it: no units, and two kernels that both start at address 0. In each,
# extended opcode 0x90 names the row of its own sequence that calls an inlined function.
	.section .text.first, "ax"
	.globl _Z5firstv
_Z5firstv:
	.section .text.second, "ax"
	.globl _Z6secondv
_Z6secondv:

	.section .debug_str
	.asciz "skipped", "_Z3bari", "_Z3fooi"

	.macro row advance, lines
	.byte 2, \advance, 3
	.sleb128 \lines
	.byte 1
	.endm

	.section .debug_line
	.long end - version
version:
	.short 2
	.long program - header
header:
	.byte 1, 1, -5, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1
	.asciz "/src", ""
	.asciz "two.cu"
	.byte 1, 0, 0, 0
	.long 8 # Where the names begin.
program:
	.byte 0, 9, 2
	.quad _Z5firstv
	row 0, 9
	row 16, 1
	.byte 0, 3, 0x90, 2, 0
	row 0, -6
	.byte 0, 3, 0x90, 3, 8
	row 0, -3
	.byte 0, 3, 0x90, 0, 0
	row 16, 10
	.byte 2, 16, 0, 1, 1

	.byte 0, 9, 2
	.quad _Z6secondv
	row 0, 19
	.byte 0, 3, 0x90, 1, 8
	row 0, -18
	.byte 2, 32, 0, 1, 1
end:
