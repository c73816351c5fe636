/* Every way into the middle of x86-64 code. It is never run.
 *
 * Each case has short instructions on both sides of an entrance, so that a planner which overlooked
 * it would cover it. The lists are in sections that are not loaded, where they show dwstub nothing.
 */
    .macro note list, address
    .pushsection .\list, "", @progbits
    .quad \address
    .popsection
    .endm

    .macro short_ones
    .rept 6
    inc %eax
    .endr
    .endm

    /* No jump may be written across it. */
    .macro entrance label
    short_ones
\label:
    note entered, \label
    short_ones
    .endm

    /* No jump may be written over it. */
    .macro untouched instruction:vararg
    note untouched, 8f
8:  \instruction
    .endm

    .macro served instruction:vararg
    note served, 8f
8:  \instruction
    .endm

    /* Keeps short branches and padding of other cases out of reach. */
    .macro begin name
    .rept 60
    mov $1, %eax
    .endr
    .type \name, @function
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text
    .balign 4096
    .globl _start
begin _start
    jz .Lbranch
    entrance .Lbranch
    entrance .Lfrom_far
    entrance .Lcalled
    entrance .Lpointer
    entrance .Ltaken
    entrance a_symbol
    entrance .Lcold_case
    entrance .Lforeign_pad
#ifndef __PIC__
    entrance .Lconstant
    entrance .Lstored_constant
#endif
    entrance .Lfrom_neighbour
    ret
end _start
    .type neighbour, @function
neighbour:
    jnz .Lfrom_neighbour
    ret
    .size neighbour, . - neighbour

begin far
    jnz .Lfrom_far
    call .Lcalled
    lea .Ltaken(%rip), %rax
#ifndef __PIC__
    mov $.Lconstant, %ecx
    movq $.Lstored_constant, 8(%rsp)
#endif
    short_ones
    call *%rax
.Lreturn:
    note entered, .Lreturn
    short_ones
    ret
end far

    .data
    .balign 8
    .quad .Lpointer
    .text

begin a_switch
    lea .Ltable(%rip), %rdx
    lea .Larray - 4(%rip), %rsi
    movslq (%rdx,%rdi,4), %rax
    add %rdx, %rax
    jmp *%rax
.Lfirst_case:
    served inc %eax
    entrance .Lcase
    entrance .Llast_case
    ret
end a_switch

    .section .rodata
.Ltable:
    .long .Lfirst_case - .Ltable, .Lcase - .Ltable, .Lcold_case - .Ltable, .Llast_case - .Ltable
.Larray:
    .long 1, 2
.Ldistances:
    .long 0, .Ldistant - .Lbase
    .text

begin arithmetic
    served push %rbx
    .cfi_adjust_cfa_offset 8
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    lea .Lsteps(%rip), %rax
    lea (%rax,%rdi,2), %rax
    jmp *%rax
.Lsteps:
    entrance .Lstep
    ret
end arithmetic

begin label_distances
    lea .Lbase(%rip), %rsi
    lea .Ldistances(%rip), %rdx
    movslq (%rdx,%rdi,4), %rax
    add %rsi, %rax
    jmp .Ldispatch
.Ldispatch:
    jmp *%rax
.Lbase:
    entrance .Ldistant
    ret
end label_distances

begin catches
    .cfi_lsda 0x1b, .Lhandlers
    entrance .Lpad
    ret
end catches

begin catches_elsewhere
    .cfi_lsda 0x1b, .Lother_handlers
    call far
    ret
end catches_elsewhere

    .section .gcc_except_table, "a"
.Lhandlers:
    .byte 0xff, 0xff, 1, 4
    .uleb128 0, 2, .Lpad - catches, 0
.Lother_handlers:
    .byte 0x1b
    .long _start - .
    .byte 0xff, 3, 13
    .long 0, 5, .Lforeign_pad - _start
    .byte 0
    .text

begin immovable
    note served, immovable
    untouched endbr64
    short_ones
    untouched syscall
    short_ones
    jz 1f
    untouched lock
1:  untouched incl (%rdi)
    short_ones
    untouched ud2
end immovable

begin live_padding
    jz 1f
    lea 2f(%rip), %rax
1:  ret
2:  note entered, 2b
    nopl 0x100(%rax,%rax)
    call far
3:  note entered, 3b
    nopl 0x100(%rax,%rax)
end live_padding

begin one_byte
    served ret
end one_byte
    .nops 4

begin hops
    jz 1f
    inc %eax
1:  served inc %eax
2:  jz 2b
    ret
end hops
    .nops 12

begin restartable
    short_ones
    untouched mov %rax, (%rdi)
.Lsequence:
    untouched mov $1, %eax
.Lcommitted:
    short_ones
    ret
    .byte 0x0f, 0x1f, 0x05
    untouched .long 0x53053053
.Labort:
    short_ones
    ret
end restartable

    .section __rseq_cs, "aw"
    .balign 32
    .quad 0, .Lsequence, .Lcommitted - .Lsequence, .Labort
    .text

#ifdef __PIC__
begin relocated
    short_ones
    untouched movabs $far, %rax
    short_ones
    ret
end relocated
#endif

    .balign 4096
    .skip 4096 - 300 - 12 - 2, 0xf4
begin across_pages
    short_ones
    served mov $1, %eax
    ret
end across_pages

    .section .note.GNU-stack, "", @progbits
