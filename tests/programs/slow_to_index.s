/* 20,000 units that each import one with 4 million empty DIEs: minutes of work in a few megabytes. */
    .section .debug_abbrev
abbreviations:
    .byte 1, 0x3c, 1, 0, 0             /* DW_TAG_partial_unit */
    .byte 2, 0x0b, 0, 0, 0             /* DW_TAG_lexical_block */
    .byte 3, 0x11, 1, 0, 0             /* DW_TAG_compile_unit */
    .byte 4, 0x3d, 0, 0x18, 0x10, 0, 0 /* DW_TAG_imported_unit, DW_AT_import, DW_FORM_ref_addr */
    .byte 0

    .macro header size
    .long 7 + \size
    .short 4
    .long abbreviations
    .byte 8
    .endm

    .section .debug_info
    header 4000002
imported:
    .byte 1
    .fill 4000000, 1, 2
    .byte 0

    .rept 20000
    header 7
    .byte 3, 4
    .long imported
    .byte 0
    .endr

    .section .note.GNU-stack, "", %progbits
