# Blocks, namespaces and inlined calls inside each other, whose DW_AT_sibling leads to their own first
# child. A walk that trusts it takes 2^60 steps.
        .text
        .globl odd
        .type odd, @function
odd:    .cfi_startproc
        push %rax
        .cfi_adjust_cfa_offset 8
        call park
        pop %rax
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
odd_end:
        .size odd, . - odd

        .section .debug_abbrev, "", @progbits
abbrevs:
        .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x01, 0, 0                  # unit: low_pc, high_pc
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0      # function
        .byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x1c, 0x0b, 0, 0      # constant variable
        .byte 4, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0      # base type
        .byte 5, 0x0b, 1, 0x01, 0x13, 0, 0                              # block: sibling
        .byte 6, 0x39, 1, 0x01, 0x13, 0, 0                              # namespace: sibling
        .byte 7, 0x1d, 1, 0x01, 0x13, 0x11, 0x01, 0x12, 0x01, 0, 0      # inlined: sibling, range
        .byte 0

        .section .debug_info, "", @progbits
unit:   .long unit_end - unit - 4
        .short 4
        .long abbrevs
        .byte 8, 1
        .quad odd, odd_end
int:    .byte 4
        .asciz "int"
        .byte 4, 5
        .byte 2
        .asciz "odd"
        .quad odd, odd_end
        .byte 3
        .asciz "seven"
        .long int - unit
        .byte 7
        .rept 60
        .byte 5
        .long . + 4 - unit
        .endr
        .rept 60
        .byte 7
        .long . + 20 - unit
        .quad odd, odd + 1
        .endr
        .byte 0
        .rept 60
        .byte 6
        .long . + 4 - unit
        .endr
        .byte 0
unit_end:

        .section .note.GNU-stack, "", @progbits
