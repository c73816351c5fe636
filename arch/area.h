/* The layout of an area: a mapping of generated code in a target, which describes itself to any
 * dwstub, also in a core, and to the program's own unwinder.
 *
 * It has a head, the entries of an index, and items. An item is a trampoline or a routine: a head,
 * the code, the marks, unwind tables, and perhaps a struct area_hop with tables of its own. */
#pragma once

#include "arch/eh_frame.h"

/* Of its memory file. */
#define AREA_NAME "dwstub-code"

/* All zero in an area that is still empty. */
struct area_head {
    uint64_t magic;
    uint64_t used;        /* The offset of the next item. */
    uint64_t last_hop;    /* The address of a struct area_hop, or 0. */
    uint64_t link_map[5]; /* For those who ask the loader about the code: it has an empty name. */
    uint32_t unused;
    struct eh_index index;
};

/* A routine has neither window nor marks. */
struct trampoline_head {
    uint64_t key; /* A digest of what it was made from. */
    uint32_t size, mark_count;
    uint64_t semaphore_count; /* The code ends with the addresses of so many, of static probes. */
    struct window window;
    uint64_t room; /* The size of the whole item. */
    uint64_t unused;
};

/* A jump that lies in the padding of the program's own code. */
struct area_hop {
    uint64_t address;
    uint64_t earlier; /* Like last_hop. */
    uint64_t window_address;
    uint32_t first_bytes; /* Of the jump. */
    struct eh_index index;
    struct eh_index_entry entry;
};

enum {
    AREA_CODE_OFFSET = sizeof(struct trampoline_head) /* In an item. */
};

/* For a new area. */
struct area_head area_head_of(uint64_t start, uint64_t size);

/* Whether this dwstub knows the layout of an area that is not empty. */
bool area_is_known(const struct area_head *head);

/* Whether the sizes in an item's head agree with each other. */
bool area_item_is_sound(const struct trampoline_head *item);

/* To be written in this order, and then the head, so that the area is right at any moment. */
struct area_growth {
    struct buffer item; /* For the caller to free. It goes where `used` was. */
    uint64_t entry_address;
    struct eh_index_entry entry;
};

/* Makes the next item, and sets its `room`. *head becomes what the area needs with it. */
struct area_growth area_grow(const struct arch *arch, uint64_t start, struct area_head *head,
                             struct trampoline_head *item, const void *code,
                             const struct trampoline_mark *marks);

/* If the PC is in the area at `start`, or at one of its hops, makes the general registers what the
 * program has, and is true. It takes all from the area, which it does not trust. */
bool area_undo(uint64_t start, struct regfile *registers, memory_reader *read, void *context);
