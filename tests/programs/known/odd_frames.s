# Functions for x86-64 whose CFI is rare or wrong. Each waits in a thread of its own.
        .macro BEGIN name
        .pushsection .data.rel.ro, "aw"
        .quad \name
        .popsection
        .type \name, @function
\name:  .cfi_startproc
        push %rbx
        .cfi_def_cfa_offset 16
        .cfi_offset %rbx, -16
        .endm
        .macro END name
        call park
        ud2
        .cfi_endproc
        .size \name, . - \name
        .endm

        .section .data.rel.ro, "aw"
scenes:
        .text
        BEGIN back_from_an_expression
        .cfi_escape 0x0f, 2, 0x77, 16           # the CFA is rsp + 16, by an expression
        .cfi_def_cfa_register %rsp
        END back_from_an_expression

        BEGIN returns_through_a_register
        mov 8(%rsp), %rbx
        .cfi_register %rip, %rbx
        .cfi_undefined %r12
        .cfi_same_value %r13
        .cfi_escape 0x10, 14, 1, 0x13           # r14 is saved where a faulty expression says
        .cfi_escape 0x2f, 3, 0x7e               # DW_CFA_GNU_negative_offset_extended
        END returns_through_a_register

        BEGIN unknown_instruction
        .cfi_escape 0x3e
        END unknown_instruction

        BEGIN faulty_cfa
        .cfi_escape 0x0f, 1, 0x13               # drop
        END faulty_cfa

        BEGIN unreadable_cfa
        .cfi_escape 0x0f, 2, 0x38, 0x06         # lit8; deref
        END unreadable_cfa

        BEGIN faulty_return_address
        .cfi_escape 0x16, 16, 2, 0x13, 0x13     # drop; drop
        END faulty_return_address

        BEGIN lost_return_address
        .cfi_register %rip, %rax
        END lost_return_address

        BEGIN own_caller
        .cfi_signal_frame
        .cfi_def_cfa_offset 0
        .cfi_offset %rip, -8
        END own_caller

# A name that doubles 35 times as it is demangled.
        .macro DOUBLED name, rest:vararg
        .ifb \rest
        BEGIN \name\()Evv
        END \name\()Evv
        .else
        DOUBLE \name, \rest
        .endif
        .endm
        .macro DOUBLE name, id, rest:vararg
        DOUBLED \name\()S0_IS\id\()_S\id\()_E, \rest
        .endm
        DOUBLED _Z1fI1aIiiE,1,2,3,4,5,6,7,8,9,A,B,C,D,E,F,G,H,I,J,K,L,M,N,O,P,Q,R,S,T,U,V,W,X,Y,Z

list_scenes:
        lea scenes(%rip), %rdi
        jmp add_scenes

        .section .data.rel.ro, "aw"
        .quad 0
        .section .init_array, "aw"
        .quad list_scenes
        .section .note.GNU-stack, "", @progbits
