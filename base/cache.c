/* An entry is one file: the contents, the key's text, and a trailer with a checksum of both.
 *
 * To sum hundreds of megabytes at each use would cost what the cache is there to save. So a large
 * file that is known to be sound gets a seal: a symbolic link beside it that records its inode, its
 * time of change, which no program can set, and this boot, since a crash can lose what was written
 * but not yet on the disk. While all three still hold, the sum is not taken again. */
#include "base/cache.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/cache_directory.h"
#include "base/clock.h"
#include "base/macros.h"

enum {
    MAGIC = 0x31637764, /* "dwc1" */
    WORTH_A_SEAL = 256 << 10,
    PIECE_SIZE = 128 << 10,
    ROOM_STEP = 16 << 20, /* How far a draft grows between looks at the free space. */
    LONGEST_TICK_MS = 10,
};

struct trailer {
    uint64_t size; /* Of the contents. */
    uint32_t checksum, magic;
};

struct cache_writer {
    int directory, fd;
    char *name, *draft, *key;
    uint64_t size, room;
    uint32_t checksum;
    bool has_failed;
};

/* Seals. */

/* NULL where the file is not to have one, or its file system keeps only whole seconds. */
static char *seal_text(const struct stat *status)
{
    if (status->st_size < WORTH_A_SEAL || !status->st_ctim.tv_nsec)
        return NULL;
    char boot[37] = "";
    AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, boot, sizeof boot - 1) <= 0)
        return NULL;
    return xasprintf("%s %ju %jd.%ld", boot, (uintmax_t)status->st_ino,
                     (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
}

static bool is_sealed(int directory, const char *name, const struct stat *status)
{
    AUTO_FREE char *text = seal_text(status), *link = xasprintf("%s" CACHE_SEAL_SUFFIX, name);
    char found[128] = "";
    return text && readlinkat(directory, link, found, sizeof found - 1) > 0 &&
           strcmp(found, text) == 0;
}

/* Files are dated by a clock that ticks. A second change in one tick would leave no trace. */
static bool is_settled(const struct stat *status)
{
    return clock_ns(CLOCK_REALTIME_COARSE) >
           duration_ns((uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec);
}

static void seal(int directory, const char *name, const struct stat *status)
{
    AUTO_FREE char *text = seal_text(status), *link = xasprintf("%s" CACHE_SEAL_SUFFIX, name);
    unlinkat(directory, link, 0);
    if (text)
        (void)!symlinkat(text, directory, link);
}

/* Reading. */

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_trailer(int fd, uint64_t file_size, const char *key, struct trailer *trailer)
{
    size_t key_size = strlen(key);
    AUTO_FREE char *found = xmalloc(key_size);
    return file_size >= key_size + sizeof *trailer &&
           read_at(fd, trailer, sizeof *trailer, file_size - sizeof *trailer) &&
           trailer->magic == MAGIC && trailer->size == file_size - sizeof *trailer - key_size &&
           read_at(fd, found, key_size, trailer->size) && memcmp(found, key, key_size) == 0;
}

/* Reads in pieces, so that the file does not become part of our resident memory. */
static bool has_checksum(int fd, uint64_t size, uint32_t expected)
{
    AUTO_FREE void *piece = xmalloc(PIECE_SIZE);
    uint32_t checksum = 0;
    for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
        size_t count = MIN(size - done, PIECE_SIZE);
        if (!read_at(fd, piece, count, done))
            return false;
        checksum = libdeflate_crc32(checksum, piece, count);
    }
    return checksum == expected;
}

static bool map(int fd, size_t size, struct cache_entry *entry)
{
    void *bytes =
        mmap(NULL, MAX(size, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (bytes != MAP_FAILED)
        *entry = (struct cache_entry){ bytes, size };
    return bytes != MAP_FAILED;
}

bool cache_find(struct cache_key key, struct cache_entry *entry)
{
    *entry = (struct cache_entry){ 0 };
    AUTO_CLOSE int directory = cache_directory_open(false);
    if (directory < 0)
        return false;
    AUTO_FREE char *name = cache_file_name(key);
    AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    struct trailer trailer;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        !cache_is_private(&status) ||
        !read_trailer(fd, (uint64_t)status.st_size, key.text, &trailer))
        return false;
    if (!is_sealed(directory, name, &status)) {
        bool may_seal = status.st_size >= WORTH_A_SEAL && is_settled(&status);
        if (!has_checksum(fd, (uint64_t)status.st_size - sizeof trailer, trailer.checksum))
            return false;
        if (may_seal)
            seal(directory, name, &status);
    }
    return map(fd, trailer.size, entry);
}

bool cache_entry_move(struct cache_entry *entry, void *address)
{
    if (mremap(entry->bytes, entry->size, entry->size, MREMAP_MAYMOVE | MREMAP_FIXED, address) ==
        address)
        entry->bytes = NULL;
    bool has_moved = !entry->bytes;
    cache_entry_close(entry);
    return has_moved;
}

void cache_entry_close(struct cache_entry *entry)
{
    if (entry->bytes)
        munmap(entry->bytes, MAX(entry->size, 1));
    *entry = (struct cache_entry){ 0 };
}

/* Writing. */

struct cache_writer *cache_begin(struct cache_key key, uint64_t expected_size)
{
    AUTO_CLOSE int directory = cache_directory_open(true);
    if (directory < 0 || !cache_has_room(directory, expected_size, 0))
        return NULL;
    struct cache_writer *writer = NEW(struct cache_writer);
    *writer = (struct cache_writer){ .directory = take_fd(&directory),
                                     .name = cache_file_name(key),
                                     .key = xstrdup(key.text),
                                     .room = expected_size };
    writer->fd = cache_draft_open(writer->directory, writer->name, &writer->draft);
    if (writer->fd < 0)
        cache_abandon(TAKE(writer));
    return writer;
}

static bool make_room(struct cache_writer *writer, uint64_t end)
{
    if (end <= writer->room)
        return true;
    if (cache_has_room(writer->directory, end + ROOM_STEP, writer->size))
        writer->room = end + ROOM_STEP;
    return end <= writer->room || cache_has_room(writer->directory, end, writer->size);
}

bool cache_write(struct cache_writer *writer, const void *bytes, size_t size)
{
    if (!writer)
        return false;
    writer->has_failed |= !make_room(writer, writer->size + size);
    for (size_t done = 0; done < size && !writer->has_failed; done += PIECE_SIZE) {
        const char *piece = (const char *)bytes + done;
        size_t count = MIN(size - done, PIECE_SIZE);
        writer->checksum = libdeflate_crc32(writer->checksum, piece, count);
        writer->has_failed = write(writer->fd, piece, count) != (ssize_t)count;
        writer->size += count;
    }
    return !writer->has_failed;
}

/* Waits for the clock's next tick only where a later check of the sum would take longer. */
static void seal_new(const struct cache_writer *writer)
{
    struct stat status;
    if (writer->size < ROOM_STEP || fstat(writer->fd, &status) != 0)
        return;
    for (int waited = 0; waited < LONGEST_TICK_MS && !is_settled(&status); waited++)
        nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
    if (is_settled(&status))
        seal(writer->directory, writer->name, &status);
}

bool cache_commit(struct cache_writer *writer, struct cache_entry *entry)
{
    if (!writer)
        return false;
    struct trailer trailer = { writer->size, .magic = MAGIC };
    cache_write(writer, writer->key, strlen(writer->key));
    trailer.checksum = writer->checksum;
    bool is_kept = cache_write(writer, &trailer, sizeof trailer) &&
                   renameat(writer->directory, writer->draft, writer->directory, writer->name) == 0;
    if (is_kept) {
        cache_trim(writer->directory, writer->name);
        seal_new(writer);
    }
    is_kept = is_kept && (!entry || map(writer->fd, trailer.size, entry));
    cache_abandon(writer);
    return is_kept;
}

void cache_abandon(struct cache_writer *writer)
{
    if (!writer)
        return;
    unlinkat(writer->directory, writer->draft, 0);
    cleanup_close(&writer->fd);
    close(writer->directory);
    free(writer->name);
    free(writer->draft);
    free(writer->key);
    free(writer);
}

bool cache_store(struct cache_key key, const void *bytes, size_t size)
{
    struct cache_writer *writer = cache_begin(key, size);
    cache_write(writer, bytes, size);
    return cache_commit(writer, NULL);
}
