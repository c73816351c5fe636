# Types as Fortran and Ada have them, and DWARF 5's rarer entries of location lists, for x86-64.
        .macro VARIABLE name, type
        .byte 3
        .asciz "\name"
        .long \type - unit
        .byte 9, 0x03
        .quad numbers
        .endm
        .macro LISTED name
        .byte 4
        .asciz "\name"
        .long int - unit, \name
        .endm
        .macro NUMBER number
        .byte 2, 0x30 + \number, 0x9f
        .endm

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

        .data
numbers: .long 0, 0, 0, 0x40004000      # 2.5 in quad precision

        .section .debug_abbrev, "", @progbits
abbrevs:
        .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x01, 0x13, 0x0b, 0x73, 0x17, 0, 0 # unit
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0 # function
        .byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0 # variable with an expression
        .byte 4, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x17, 0, 0 # variable with a list
        .byte 5, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0 # base type
        .byte 6, 0x01, 1, 0x49, 0x13, 0, 0                      # array
        .byte 7, 0x01, 1, 0x49, 0x13, 0x09, 0x0b, 0, 0          # array with an ordering
        .byte 8, 0x01, 1, 0x49, 0x13, 0x50, 0x18, 0, 0          # array behind a descriptor
        .byte 9, 0x21, 0, 0x2f, 0x0b, 0, 0                      # dimension: upper bound
        .byte 10, 0x21, 0, 0x22, 0x0b, 0x2f, 0x0b, 0, 0         # dimension: both bounds
        .byte 11, 0x21, 0, 0x22, 0x0b, 0x2f, 0x0b, 0x51, 0x0b, 0, 0 # the same with a stride
        .byte 0

        .section .debug_info, "", @progbits
unit:   .long unit_end - unit - 4
        .short 5
        .byte 1, 8
        .long abbrevs
        .byte 1
        .quad odd, odd_end
        .byte 0x0e                      # Fortran 95
        .long addresses
int:    .byte 5
        .asciz "integer(kind=4)"
        .byte 4, 5
quad:   .byte 5
        .asciz "real(kind=16)"
        .byte 16, 4
zero:   .byte 6
        .long int - unit
        .byte 10, 0, 3, 0
from1:  .byte 6
        .long int - unit
        .byte 9, 3, 0
column: .byte 7
        .long int - unit
        .byte 1, 10, 0, 1, 10, 0, 1, 0
stride: .byte 6
        .long int - unit
        .byte 11, 0, 1, 8, 0
behind: .byte 8
        .long int - unit
        .byte 2, 0x97, 0x06, 10, 0, 1, 0

        .byte 2
        .asciz "odd"
        .quad odd, odd_end
        VARIABLE in_quad_precision, quad
        VARIABLE from_zero, zero
        VARIABLE from_one, from1
        VARIABLE by_columns, column
        VARIABLE with_stride, stride
        VARIABLE behind_descriptor, behind
        LISTED by_two_indexes
        LISTED by_two_addresses
        LISTED by_default
        LISTED of_unknown_kind
        LISTED past_the_addresses
        .byte 0, 0
unit_end:

        .section .debug_addr, "", @progbits
        .long 20
        .byte 5, 0, 8, 0
addresses:
        .quad odd, odd_end

        .section .debug_loclists, "", @progbits
        .long lists_end - . - 4
        .byte 5, 0, 8, 0, 0, 0, 0, 0
by_two_indexes:
        .byte 9, 0, 0                   # gcc's pair of views
        .byte 2, 0, 1
        NUMBER 1
        .byte 0
by_two_addresses:
        .byte 5
        NUMBER 9
        .byte 7
        .quad odd, odd_end
        NUMBER 2
        .byte 0
by_default:
        .byte 4, 0, 1
        NUMBER 9
        .byte 5
        NUMBER 3
        .byte 0
of_unknown_kind:
        .byte 0x77, 0
past_the_addresses:
        .byte 2, 0, 0xff, 0x7f
        NUMBER 9
        .byte 0
lists_end:

        .section .note.GNU-stack, "", @progbits
