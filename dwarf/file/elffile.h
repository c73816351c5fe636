/* ELF files through libelf: opening them from a descriptor or from a program's memory, and finding
 * their parts. Only little-endian files are accepted. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"
#include "dwarf/span.h"
#include "dwarf/view.h"

enum {
    BUILD_ID_MAX_SIZE = 64,
    ELF_IMAGE_MAX_SIZE = 512 << 20, /* Of a file that is unpacked or copied from memory. */
};

struct elf_file {
    Elf *elf;           /* NULL where there is no file. */
    void *image;        /* The bytes of one that is not on disk, from malloc. */
    struct stat status; /* Of one that is. */
    uint64_t offset;    /* Where it begins, if it lies inside an archive. */
    uint8_t *mapping;
    size_t mapping_size;
    struct span on_disk; /* The addresses in `mapping` that the kernel can read in again. */
};

struct build_id {
    uint8_t bytes[BUILD_ID_MAX_SIZE];
    size_t size; /* 0 for none. */
};

/* What identifies a file and says how it is loaded. */
struct elf_headers {
    uint16_t type, machine;
    uint8_t address_size;
    uint64_t entry;
    GElf_Phdr *segments;
    size_t segment_count;
    struct build_id build_id;
};

/* Maps the file; `fd` may be closed afterwards. `name` is for messages. */
MUST_USE struct error *elf_file_from_fd(int fd, const char *name, struct elf_file *file);

/* The same for one that begins at `offset`, as a library inside a zip file does. */
MUST_USE struct error *elf_file_at(int fd, uint64_t offset, const char *name,
                                   struct elf_file *file);

/* The same for a path inside `root`, as rootpath_open takes them. */
MUST_USE struct error *elf_file_open(int root, const char *path, struct elf_file *file);

/* Takes over `image`, which came from malloc. */
bool elf_file_from_bytes(void *image, size_t size, struct elf_file *file);

/* Puts together what a program has loaded of a file: its segments, without sections. */
bool elf_file_from_memory(struct view *view, const struct elf_headers *headers, uint64_t bias,
                          struct elf_file *file);

/* Leaves `file` empty. */
void elf_file_close(struct elf_file *file);

#define AUTO_ELF_FILE CLEANUP(elf_file_close)

/* A text that changes with the file's contents, for keys of the cache and for the caller to free.
 * NULL for a file that is not on disk. */
char *elf_file_identity(const struct elf_file *file);

/* Takes a section that has been read through out of our resident memory, where that is safe. */
void elf_file_drop_pages(const struct elf_file *file, const void *contents, size_t size);

/* An error if the file ends before its section headers do. */
MUST_USE struct error *elf_check_complete(Elf *elf, const char *name);

bool elf_headers_of(Elf *elf, struct elf_headers *headers);

/* The same from the first page of a file that is mapped at `address`. */
bool elf_headers_in_memory(struct view *view, uint64_t address, struct elf_headers *headers);

void elf_headers_free(struct elf_headers *headers);

#define AUTO_ELF_HEADERS CLEANUP(elf_headers_free)

/* Whether both are for one machine, and have the same program headers. */
bool elf_same_layout(const struct elf_headers *first, const struct elf_headers *second);

/* The error for a file whose architecture dwstub cannot debug, which names it. */
MUST_USE struct error *elf_refuse_machine(const struct elf_headers *headers, const char *name);

/* The first segment of this type, or NULL. */
const GElf_Phdr *elf_headers_segment(const struct elf_headers *headers, uint32_t type);

/* The bias of the file if its first byte is mapped at `start`. */
uint64_t elf_bias_at(const struct elf_headers *headers, uint64_t start);

struct build_id elf_build_id(Elf *elf);

/* Appends it in hexadecimal. */
void build_id_write(const struct build_id *id, struct buffer *out);
bool build_id_equal(const struct build_id *first, const struct build_id *second);

/* The section with this name and with contents, or NULL. ".debug_x" also finds ".zdebug_x". `elf`
 * and `header` may be NULL. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Such a section's contents; NULL while they are compressed. */
Elf_Data *elf_section_data(Elf *elf, const char *name);

/* The loaded segment that holds the unbiased `address`, or NULL. */
const GElf_Phdr *elf_segment_at(const struct elf_headers *headers, uint64_t address);

/* The file's bytes from the unbiased `address` to the end of its segment, or NULL. */
const uint8_t *elf_bytes_at(Elf *elf, const struct elf_headers *headers, uint64_t address,
                            size_t *size);
