/* An ELF file as it lies in a program's memory: its program headers and dynamic symbols. */
#pragma once

#include "dwarf/process/loader.h"

struct image_segment {
    uint64_t address; /* In the program; 0 if there is no such segment. */
    uint64_t file_size, memory_size, align;
};

struct image {
    struct view *view;
    uint64_t bias;
    struct image_segment dynamic, tls;
};

/* Each of these four is false if the image's headers cannot be found. */

/* The file that the kernel executed: the program, or a loader that was told to run it. */
bool image_of_executable(struct view *view, struct image *image);

/* The dynamic loader; the executable itself if the kernel loaded no other. */
bool image_of_loader(struct view *view, struct image *image);

/* The file whose ELF header is at `address`. */
bool image_at(struct view *view, uint64_t address, struct image *image);

bool image_of_object(struct view *view, const struct loaded_object *object, struct image *image);

/* The value of a DT_ tag; 0 if it is absent. */
uint64_t image_dynamic_value(const struct image *image, uint64_t tag);

/* The same for a tag that holds an address, with the bias. */
uint64_t image_dynamic_address(const struct image *image, uint64_t tag);

/* The address of a dynamic symbol that the image defines, or 0. `size` may be NULL. */
uint64_t image_symbol(const struct image *image, const char *name, uint64_t *size);
