/* Register layouts, from xsave areas of processors that this machine need not have. */
#include <elf.h>

#include "arch/arch.h"
#include "arch/tdesc.h"
#include "arch/x86/registers.h"
#include "base/bytes.h"
#include "stub/linux/siginfo.h"
#include "tests/unit/unit.h"

enum {
    AREA_SIZE = 11008
};

/* Intel's, with AMX (components 17 and 18), and AMD's, which leaves no hole for MPX. */
static const struct cpu processors[] = {
    { .xcr0 = 0x602e7,
      .xsave_size = AREA_SIZE,
      .xsave_offsets = { [2] = 576, [5] = 1088, [6] = 1152, [7] = 1664, [9] = 2688 } },
    { .xcr0 = 0x2e7,
      .xsave_size = 2440,
      .xsave_offsets = { [2] = 576, [5] = 832, [6] = 896, [7] = 1408, [9] = 2432 } },
};

static uint8_t area[AREA_SIZE];

static struct regfile file_for(const struct arch *arch, const struct cpu *cpu)
{
    struct regfile file = { .layout = reg_layout_get(arch, cpu) };
    ck_assert(regfile_supply(&file, NT_X86_XSTATE, area, sizeof area));
    return file;
}

static uint64_t get(struct regfile *file, const char *name)
{
    uint64_t value = 0;
    ck_assert_ptr_nonnull(reg_by_name(file->layout, name));
    ck_assert(regfile_get(file, reg_by_name(file->layout, name), &value));
    return value;
}

TEST_EACH(registers, avx512_and_pkru_follow_the_processors_offsets, COUNT_OF(processors))
{
    const uint32_t *offsets = processors[_i].xsave_offsets;
    area[offsets[XSAVE_AVX] + 15 * 16] = 1;
    area[offsets[XSAVE_OPMASK] + 7 * 8] = 2;
    area[offsets[XSAVE_ZMM_HIGH_HALVES] + 15 * 32] = 3;
    area[offsets[XSAVE_ZMM_16_TO_31] + 15 * 64] = 4;
    area[offsets[XSAVE_ZMM_16_TO_31] + 15 * 64 + 16] = 5;
    area[offsets[XSAVE_ZMM_16_TO_31] + 15 * 64 + 32] = 6;
    area[offsets[XSAVE_PKRU]] = 7;
    CLEANUP(regfile_free) struct regfile file = file_for(&arch_x86_64, &processors[_i]);

    const char *names[] = { "ymm15h", "k7", "zmm15h", "xmm31", "ymm31h", "zmm31h", "pkru" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_uint_eq(get(&file, names[i]), i + 1);

    uint8_t zmm31[REG_MAX_SIZE];
    ck_assert_uint_eq(regfile_read_dwarf(&file, 82, zmm31), 64);
    ck_assert(zmm31[0] == 4 && zmm31[16] == 5 && zmm31[32] == 6);
}

TEST(registers, a_write_marks_its_component_and_keeps_unknown_ones)
{
    store_le(area + XSAVE_IN_USE_OFFSET, 8, 0x60000);
    area[AREA_SIZE - 1] = 0x5a;
    CLEANUP(regfile_free) struct regfile file = file_for(&arch_x86_64, &processors[0]);
    ck_assert(regfile_set(&file, reg_by_name(file.layout, "k1"), 9));
    const uint8_t *written = regfile_image(&file, 1);
    ck_assert_uint_eq(load_le(written + XSAVE_IN_USE_OFFSET, 8), 0x60000 | 1 << XSAVE_OPMASK);
    ck_assert_uint_eq(written[1088 + 8], 9);
    ck_assert_uint_eq(written[AREA_SIZE - 1], 0x5a);
}

TEST(registers, i386_has_eight_vector_registers)
{
    const struct reg_layout *layout = reg_layout_get(&arch_i386, &processors[0]);
    ck_assert_ptr_nonnull(reg_by_name(layout, "zmm7h"));
    ck_assert_ptr_null(reg_by_name(layout, "zmm8h"));
    ck_assert_ptr_null(reg_by_name(layout, "xmm16"));
}

TEST(registers, a_feature_that_overruns_the_area_is_left_out_whole)
{
    struct cpu cpu = processors[1];
    cpu.xsave_size = 2000;
    AUTO_BUFFER struct buffer xml = { 0 };
    tdesc_write(reg_layout_get(&arch_x86_64, &cpu), &xml);
    ck_assert_ptr_nonnull(strstr(xml.data, "ymm15h"));
    ck_assert_ptr_null(strstr(xml.data, "avx512"));
    ck_assert_ptr_null(strstr(xml.data, "pkru"));
}

TEST(registers, x87_tags_are_rebuilt_from_the_values)
{
    store_le(area + 2, 2, 6 << 11); /* st0 is physical register 6. */
    area[4] = 0xc0;
    store_le(area + 32, 8, UINT64_C(1) << 63); /* st0 is 1.0, and st1 is zero. */
    store_le(area + 40, 2, 0x3fff);
    CLEANUP(regfile_free) struct regfile file = file_for(&arch_x86_64, &processors[1]);
    ck_assert_uint_eq(get(&file, "ftag"), 0x4fff);
    ck_assert(regfile_set(&file, reg_by_name(file.layout, "ftag"), 0xfff3));
    ck_assert_uint_eq(regfile_image(&file, 1)[4], 0x02);
}

TEST(registers, siginfo_of_a_32_bit_program_round_trips)
{
    siginfo_t info = { .si_signo = SIGCHLD, .si_code = CLD_EXITED }, back;
    info.si_pid = 11;
    info.si_status = 12;
    info.si_stime = 13;
    uint8_t bytes[SIGINFO_SIZE];
    siginfo_to_target(&info, 4, bytes);
    ck_assert_uint_eq(load_le(bytes + 12, 4), 11);
    ck_assert_uint_eq(load_le(bytes + 20, 4), 12);
    ck_assert_uint_eq(load_le(bytes + 28, 4), 13);
    siginfo_from_target(bytes, 4, &back);
    ck_assert(back.si_pid == 11 && back.si_status == 12 && back.si_stime == 13);
}
