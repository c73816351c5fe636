/* One thread's register values. */
#include "arch/arch.h"
#include "base/alloc.h"
#include "base/bytes.h"
#include "base/macros.h"

static uint8_t *image_storage(struct regfile *file, unsigned regset)
{
    if (!file->images[regset])
        file->images[regset] = xcalloc(1, file->layout->regsets[regset].size);
    return file->images[regset];
}

bool regfile_supply(struct regfile *file, unsigned note, const void *image, size_t size)
{
    for (unsigned i = 0; i < file->layout->regset_count; i++) {
        const struct regset *regset = &file->layout->regsets[i];
        if (regset->note == note && regset->least_size <= size) {
            memcpy(image_storage(file, i), image, MIN(size, regset->size));
            file->loaded |= 1U << i;
            return true;
        }
    }
    return false;
}

uint8_t *regfile_image(struct regfile *file, unsigned regset)
{
    if (!(file->loaded & 1U << regset)) {
        if (!file->fetch || !file->fetch(file, regset, image_storage(file, regset)))
            return NULL;
        file->loaded |= 1U << regset;
    }
    return file->images[regset];
}

static size_t stored_size(const struct reg *reg)
{
    return reg->stored_size ? reg->stored_size : reg->size;
}

void reg_copy_out(const struct reg *reg, const uint8_t *regset, uint8_t *value)
{
    memset(value, 0, reg->size);
    memcpy(value, regset + reg->regset_offset, stored_size(reg));
}

void reg_copy_in(const struct reg *reg, uint8_t *regset, const uint8_t *value)
{
    memcpy(regset + reg->regset_offset, value, stored_size(reg));
}

bool regfile_read(struct regfile *file, const struct reg *reg, void *value)
{
    const uint8_t *image = regfile_image(file, reg->regset);
    if (!image || file->withheld >> MIN(reg->number, 63U) & 1)
        return false;
    (reg->codec ? reg->codec->read : reg_copy_out)(reg, image, value);
    return true;
}

bool regfile_write(struct regfile *file, const struct reg *reg, const void *value)
{
    uint8_t *image = regfile_image(file, reg->regset);
    if (!image)
        return false;
    (reg->codec ? reg->codec->write : reg_copy_in)(reg, image, value);
    file->dirty |= 1U << reg->regset;
    return true;
}

/* Where a register that is kept as a plain 64-bit number is; else NULL. Each hit has dozens. */
static uint8_t *plain_word(struct regfile *file, const struct reg *reg)
{
    bool is_plain = !reg->codec && !reg->stored_size && reg->size == sizeof(uint64_t);
    return is_plain && file->loaded & 1U << reg->regset && !file->withheld
               ? file->images[reg->regset] + reg->regset_offset
               : NULL;
}

bool regfile_get(struct regfile *file, const struct reg *reg, uint64_t *value)
{
    uint8_t bytes[REG_MAX_SIZE];
    const uint8_t *word = plain_word(file, reg);
    if (word) {
        memcpy(value, word, sizeof *value);
        return true;
    }
    if (!regfile_read(file, reg, bytes))
        return false;
    *value = load_le(bytes, reg->size);
    return true;
}

bool regfile_set(struct regfile *file, const struct reg *reg, uint64_t value)
{
    uint8_t bytes[REG_MAX_SIZE];
    uint8_t *word = plain_word(file, reg);
    if (word) {
        memcpy(word, &value, sizeof value);
        file->dirty |= 1U << reg->regset;
        return true;
    }
    if (!regfile_read(file, reg, bytes))
        return false;
    store_le(bytes, MIN(reg->size, sizeof value), value);
    return regfile_write(file, reg, bytes);
}

size_t regfile_read_dwarf(struct regfile *file, unsigned dwarf, uint8_t value[REG_MAX_SIZE])
{
    const struct arch *arch = file->layout->arch;
    const struct reg *first = reg_by_dwarf(file->layout, arch_whole_register(arch, dwarf));
    size_t size = 0;
    for (const struct reg *reg = first; reg; reg = reg_by_number(file->layout, reg->number + 1)) {
        if (reg->dwarf != first->dwarf)
            continue;
        if (size + reg->size > REG_MAX_SIZE || !regfile_read(file, reg, value + size))
            break;
        size += reg->size;
        if (reg->regset == REGSET_GENERAL)
            break; /* Only vector registers come in parts. */
    }
    if (size == 0 || !arch_is_high_half(arch, dwarf))
        return size;
    memcpy(value, value + HALF_REGISTER_SIZE, HALF_REGISTER_SIZE);
    return HALF_REGISTER_SIZE;
}

struct regfile regfile_copy(const struct regfile *file)
{
    struct regfile copy = { .layout = file->layout,
                            .loaded = file->loaded,
                            .withheld = file->withheld };
    for (unsigned i = 0; i < file->layout->regset_count; i++) {
        if (file->loaded & 1U << i)
            memcpy(image_storage(&copy, i), file->images[i], file->layout->regsets[i].size);
    }
    return copy;
}

void regfile_free(struct regfile *file)
{
    for (unsigned i = 0; i < REGSET_MAX_COUNT; i++)
        free(TAKE(file->images[i]));
    file->loaded = file->dirty = 0;
}
