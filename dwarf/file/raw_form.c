#include "dwarf/file/raw_form.h"

#include <dwarf.h>

int raw_form_size(struct raw_format format, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    default:
        return RAW_SIZE_VARIES;
    }
}

/* How many bytes are left of the value, once any length that it begins with has been read. */
static uint64_t read_length(struct raw_format format, uint64_t form, struct reader *reader)
{
    switch (form) {
    case DW_FORM_string:
        return reader_left(reader) ? strnlen((const char *)reader->at, reader_left(reader)) + 1 : 1;
    case DW_FORM_block1:
        return read_byte(reader);
    case DW_FORM_block2:
        return read_unsigned(reader, 2);
    case DW_FORM_block4:
        return read_unsigned(reader, 4);
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return read_uleb(reader);
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_str_index:
    case DW_FORM_GNU_addr_index:
        read_uleb(reader);
        return 0;
    default: /* RAW_SIZE_VARIES becomes more than there is. */
        return (uint64_t)(int64_t)raw_form_size(format, form);
    }
}

void raw_form_skip(struct raw_format format, uint64_t form, struct reader *reader)
{
    if (form == DW_FORM_indirect)
        form = read_uleb(reader);
    read_bytes(reader, read_length(format, form, reader));
}
