#include "dwarf/module/markers.h"

#include <ctype.h>

#include "base/alloc.h"
#include "dwarf/file/elffile.h"
#include "dwarf/reader.h"

enum {
    NOTE_OF_MARKER = 3
};

/* A note has the address that one section had then, in case the file was prelinked since. */
static void add_marker(struct module *module, struct reader note, UT_array *markers)
{
    size_t word = module_arch(module)->address_size;
    struct marker marker = { .address = read_unsigned(&note, word) };
    uint64_t old_base = read_unsigned(&note, word);
    uint64_t base = module_section_span(module, ".stapsdt.base").start;
    uint64_t shift = base ? base - old_base : module_bias(module);
    marker.address += shift;
    marker.semaphore = read_unsigned(&note, word);
    marker.semaphore += marker.semaphore ? shift : 0;
    marker.provider = read_text(&note);
    marker.name = read_text(&note);
    marker.arguments = read_text(&note);
    if (!note.failed)
        utarray_push_back(markers, &marker);
}

void markers_list(struct module *module, UT_array *markers)
{
    Elf_Data *data = elf_section_data(module_elf(module), ".note.stapsdt");
    GElf_Nhdr header;
    size_t name, contents;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name, &contents));) {
        if (header.n_type == NOTE_OF_MARKER && module_arch(module))
            add_marker(module, reader_of((char *)data->d_buf + contents, header.n_descsz), markers);
    }
}

/* AArch64's operands have spaces inside their brackets. */
static size_t operand_length(const char *text)
{
    size_t length = 0;
    for (bool is_inside = false; text[length] && (is_inside || text[length] != ' '); length++)
        is_inside = text[length] == '[' || (is_inside && text[length] != ']');
    return length;
}

static const char *next_operand(const char *text)
{
    text += operand_length(text);
    return text + strspn(text, " ");
}

size_t marker_argument_count(const char *arguments)
{
    size_t count = 0;
    for (arguments += strspn(arguments, " "); *arguments; arguments = next_operand(arguments))
        count++;
    return count;
}

static bool accept_char(const char **at, char wanted)
{
    *at += strspn(*at, " ");
    bool matches = **at == wanted;
    *at += matches;
    return matches;
}

static bool accept_word(const char **at, char *word, size_t room)
{
    *at += strspn(*at, " ");
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]) || (*at)[length] == '_' || (*at)[length] == '.' ||
           (length && isdigit((unsigned char)(*at)[length])))
        length++;
    if (length == 0 || length >= room)
        return false;
    *(char *)mempcpy(word, *at, length) = '\0';
    *at += length;
    return true;
}

/* Adds it to *sum. */
static bool accept_number(const char **at, int64_t *sum)
{
    char *end;
    *sum = (int64_t)((uint64_t)*sum + strtoull(*at, &end, 0));
    bool has_digits = end != *at;
    *at = end;
    return has_digits;
}

/* [sp, 16] or [x1, x2] */
static bool parse_brackets(const char **at, struct marker_argument *argument)
{
    argument->is_in_memory = true;
    if (!accept_word(at, argument->base, sizeof argument->base))
        return false;
    if (accept_char(at, ',') && !accept_word(at, argument->index, sizeof argument->index)) {
        accept_char(at, '#');
        accept_number(at, &argument->number);
    }
    return accept_char(at, ']');
}

/* The rest of -8(%rbp), (%rax,%rdx,8) or 4+table(%rip). */
static bool parse_parentheses(const char **at, struct marker_argument *argument)
{
    int64_t scale = 0;
    argument->is_in_memory = true;
    if (accept_char(at, '%'))
        accept_word(at, argument->base, sizeof argument->base);
    if (accept_char(at, ',') && accept_char(at, '%'))
        accept_word(at, argument->index, sizeof argument->index);
    if (accept_char(at, ',') && accept_number(at, &scale))
        argument->scale = (uint64_t)scale;
    bool is_from_pc = !strcmp(argument->base, "rip");
    if (is_from_pc)
        argument->base[0] = '\0';
    return accept_char(at, ')') && (!is_from_pc || argument->symbol[0]);
}

static bool parse_operand(const char **at, struct marker_argument *argument)
{
    if (accept_char(at, '['))
        return parse_brackets(at, argument);
    if (accept_char(at, '$') || accept_char(at, '#'))
        return accept_number(at, &argument->number);
    if (accept_char(at, '%') || !strchr(*at, '('))
        return accept_word(at, argument->base, sizeof argument->base) ||
               accept_number(at, &argument->number);
    if (accept_number(at, &argument->number))
        accept_char(at, '+');
    if (accept_word(at, argument->symbol, sizeof argument->symbol))
        accept_number(at, &argument->number);
    return accept_char(at, '(') && parse_parentheses(at, argument);
}

bool marker_argument_parse(const char *arguments, size_t index, struct marker_argument *argument)
{
    for (arguments += strspn(arguments, " "); index > 0 && *arguments; index--)
        arguments = next_operand(arguments);
    AUTO_FREE char *operand = xstrndup(arguments, operand_length(arguments));
    const char *at = operand;
    int64_t size = 0;
    *argument = (struct marker_argument){ .scale = 1 };
    accept_number(&at, &size);
    argument->is_signed = size < 0;
    argument->size = size >= -8 && size <= 8 ? (unsigned)llabs(size) : 0;
    argument->is_float = accept_char(&at, 'f');
    return __builtin_popcount(argument->size) == 1 && accept_char(&at, '@') &&
           parse_operand(&at, argument) && !*at;
}
