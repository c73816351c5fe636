/* The gap makes .far a segment of its own, which in the file comes right after .fini. */
SECTIONS { . += 0x10000; .far : { *(.far) } } INSERT AFTER .fini;
