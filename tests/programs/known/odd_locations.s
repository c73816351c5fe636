# Debug information for x86-64 that no compiler writes: locations that loop, recurse or are damaged,
# beside ones that are merely rare. Each variable's name says what it has.
        .macro VARIABLE name, type=int
        .uleb128 3
        .asciz "\name"
        .long \type - unit
        .byte 9f - 8f
8:
        .endm
        .macro END
9:
        .endm

        .text
        .globl odd
        .type odd, @function
odd:    .cfi_startproc
        push %rax
        .cfi_adjust_cfa_offset 8
        call park
back:   pop %rax
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
odd_end:
        .size odd, . - odd

        .data
numbers: .long 3, 10, 20, 30

        .section .debug_abbrev, "", @progbits
abbrevs:
        .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x01, 0, 0          # unit: low_pc, high_pc
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0x40, 0x0a, 0, 0 # function
        .byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x0a, 0, 0 # variable with an expression
        .byte 4, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x17, 0, 0 # variable with a list
        .byte 5, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0 # base type
        .byte 6, 0x0f, 0, 0x49, 0x13, 0, 0                      # pointer
        .byte 7, 0x36, 0, 0x02, 0x0a, 0, 0                      # DWARF procedure
        .byte 8, 0x01, 1, 0x49, 0x13, 0, 0                      # array
        .byte 9, 0x21, 0, 0x37, 0x18, 0, 0                      # dimension with a computed count
        .byte 10, 0x16, 0, 0x03, 0x08, 0x49, 0x13, 0, 0         # typedef
        .byte 11, 0x13, 1, 0x03, 0x08, 0x0b, 0x0b, 0, 0         # struct
        .byte 12, 0x0d, 0, 0x03, 0x08, 0x49, 0x13, 0, 0         # member
        .byte 13, 0x48, 1, 0x7d, 0x01, 0, 0                     # call site: return pc
        .byte 14, 0x49, 0, 0x02, 0x18, 0x7e, 0x18, 0, 0         # its parameter: location, value
        .byte 0

        .section .debug_info, "", @progbits
unit:   .long unit_end - unit - 4
        .short 4
        .long abbrevs
        .byte 8
        .uleb128 1
        .quad odd, odd_end
int:    .uleb128 5
        .asciz "int"
        .byte 4, 5
pointer: .uleb128 6
        .long int - unit
counted: .uleb128 8
        .long int - unit
        .byte 9, 3, 0x97, 0x94, 4       # count: push_object_address; deref_size 4
        .byte 0
circle: .uleb128 10
        .asciz "circle"
        .long circle - unit
nest:   .uleb128 11
        .asciz "nest"
        .byte 4
        .uleb128 12
        .asciz "inner"
        .long nest - unit
        .byte 0
double: .byte 7, 2, 0x12, 0x22          # dup; plus
again:  .byte 7, 5, 0x99                # call4 itself
        .long again - unit

        .uleb128 2
        .asciz "odd"
        .quad odd, odd_end
        .byte 2, 0x91, 0                # frame base: fbreg 0
seven:  VARIABLE seven
        .byte 0x37, 0x9f
        END
        VARIABLE calls
        .byte 0x33, 0x98
        .short double - unit
        .byte 0x99
        .long double - unit
        .byte 0x9a
        .long double
        .byte 0x9f
        END
        VARIABLE from_variable
        .byte 0xfd
        .long seven
        .byte 0x23, 1, 0x9f
        END
        VARIABLE self_counted, counted
        .byte 0x03
        .quad numbers
        END
        VARIABLE before, pointer
        .byte 0xa0
        .long seven
        .sleb128 -4
        END
        VARIABLE past, pointer
        .byte 0xa0
        .long seven
        .sleb128 4
        END
        VARIABLE loops
        .byte 0x2f
        .short -3
        END
        VARIABLE overflows
        .byte 0x30, 0x2f
        .short -4
        END
        VARIABLE recurses
        .byte 0x99
        .long again - unit
        END
itself: VARIABLE needs_itself
        .byte 0xfd
        .long itself
        .byte 0x9f
        END
        VARIABLE on_endless_base
        .byte 0x91, 0
        END
        VARIABLE unknown_operation
        .byte 0xee
        END
        VARIABLE of_endless_type, circle
        .byte 0x37, 0x9f
        END
        VARIABLE holds_itself, nest
        .byte 0x37, 0x9f
        END
        .byte 13
        .quad back
        .byte 14, 1, 0x55, 9, 0x0a      # rdi was passed what is left of a slow count to zero
        .short 20000
        .byte 0x31, 0x1c, 0x12, 0x28
        .short -6
        .byte 0
        VARIABLE was_passed
        .byte 0x75, 5, 0x9f
        END
        VARIABLE rereads_what_was_passed
        .byte 0x75, 0, 0x13, 0x2f
        .short -6
        END
        .uleb128 4
        .asciz "after_uninit"
        .long int - unit, list
        .uleb128 4
        .asciz "damaged_list"
        .long int - unit, cut_list
        .byte 0, 0
unit_end:

        .section .debug_loc, "", @progbits
list:   .quad 0, 1
        .short 2
        .byte 0x50, 0xf0                # reg0; GNU_uninit
        .quad 1, odd_end - odd
        .short 2
        .byte 0x39, 0x9f
        .quad 0, 0
cut_list:
        .quad 0, odd_end - odd
        .short 200

        .section .note.GNU-stack, "", @progbits
