/* The `disassemble` request. */
#include "base/alloc.h"
#include "dwarf/module/symbols.h"
#include "stub/dap/request.h"
#include "stub/dap/stack.h"
#include "stub/present/instruction.h"
#include "stub/session/code.h"

enum {
    MAX_INSTRUCTIONS = 20000, /* In one request, and for its offset. */
    MAX_FUNCTION_REACH = 1 << 20,
    BLIND_REACH = 64, /* x86 code that is decoded from anywhere falls into step within this. */
};

static size_t smallest_size(const struct program *program)
{
    return program->view->arch == &arch_aarch64 ? 4 : 1;
}

static uint64_t address_after(const struct program *program, uint64_t address)
{
    struct instruction instruction;
    instruction_read(program->modules, address, &instruction);
    return address + (instruction.shape.size ?: smallest_size(program));
}

/* Where to decode from, to find the instructions that end at `end`. */
static uint64_t anchor_before(const struct program *program, uint64_t end)
{
    struct module *module = modules_find(program->modules, end - 1);
    const struct symbol *symbol = module ? symbol_at(module, end - 1) : NULL;
    if (symbol && end - symbol->address <= MAX_FUNCTION_REACH)
        return symbol->address;
    for (uint64_t at = end - 1; module && end - at < BLIND_REACH; at--) {
        if (symbol_at(module, at - 1))
            return at; /* Padding begins where that function ends. */
    }
    return end - BLIND_REACH;
}

/* Appends at least `count` addresses (uint64_t) of the instructions before `end`, last first. */
static void list_backwards(const struct program *program, uint64_t end, size_t count,
                           UT_array *addresses)
{
    while (utarray_len(addresses) < count) {
        AUTO_ARRAY UT_array run = ARRAY_OF(uint64_t);
        uint64_t anchor = anchor_before(program, end);
        for (uint64_t at = anchor; at - anchor < end - anchor; at = address_after(program, at))
            utarray_push_back(&run, &at);
        for (unsigned i = utarray_len(&run); i-- > 0;)
            utarray_push_back(addresses, ARRAY_AT(uint64_t, &run, i));
        end = anchor;
    }
}

static void describe_place(struct editor *editor, uint64_t address, json_t *object)
{
    struct module *module = modules_find(editor->program->modules, address);
    const struct symbol *symbol = module ? symbol_starting_at(module, address, 0) : NULL;
    AUTO_FREE char *name = symbol ? code_address_name(editor->program->modules, address) : NULL;
    json_set_text(object, "symbol", name);
    struct line_row row;
    if (module && line_at(module, address, &row) && row.position.file && row.position.line)
        stack_set_position(editor, object, "location", module, row.position);
}

static json_t *instruction_json(struct editor *editor, uint64_t address)
{
    const struct program *program = editor->program;
    json_t *object = json_object();
    json_set_address(object, "address", address);
    struct instruction in;
    instruction_read(program->modules, address, &in);
    if (!in.code.size) {
        json_set_text(object, "instruction", "<unreadable>");
        json_set_text(object, "presentationHint", "invalid");
        return object;
    }
    AUTO_BUFFER struct buffer text = { 0 }, bytes = { 0 };
    in.code.size = MIN(in.code.size, in.shape.size ?: smallest_size(program));
    size_t size = render_instruction(&text, program->view->arch, &in.code);
    for (size_t i = 0; i < size; i++)
        buffer_printf(&bytes, i ? " %02x" : "%02x", in.bytes[i]);
    uint64_t target = in.shape.call_target ?: in.shape.jump_target ?: in.shape.data_address;
    AUTO_FREE char *name = target ? code_address_name(program->modules, target) : NULL;
    if (name)
        buffer_printf(&text, " <%s>", name);
    json_set_text(object, "instruction", text.data);
    json_set_text(object, "instructionBytes", bytes.data);
    describe_place(editor, address, object);
    return object;
}

/* The editor finds its place by counting, so there are always as many as it asks for. */
static struct error *disassemble(struct editor *editor, json_t *arguments, json_t *body)
{
    const struct program *program = editor->program;
    uint64_t address, count = 0;
    int64_t offset = 0;
    TRY(dap_read_address(arguments, "memoryReference", &address));
    TRY(DAP_READ(arguments, REQUIRED("instructionCount", &count),
                 OPTIONAL("instructionOffset", &offset)));
    TRY(render_check_instructions(program->view->arch));
    if (count > MAX_INSTRUCTIONS || offset > MAX_INSTRUCTIONS || offset < -MAX_INSTRUCTIONS)
        return error_new(ERROR_LIMIT, "one request can reach at most %d instructions",
                         MAX_INSTRUCTIONS);

    AUTO_ARRAY UT_array earlier = ARRAY_OF(uint64_t);
    list_backwards(program, address, offset < 0 ? (size_t)-offset : 0, &earlier);
    json_t *list = json_array();
    for (int64_t i = MIN(offset, 0); i < offset + (int64_t)count; i++) {
        uint64_t at = i < 0 ? *ARRAY_AT(uint64_t, &earlier, -i - 1) : address;
        if (i >= offset)
            json_array_append_new(list, instruction_json(editor, at));
        if (i >= 0)
            address = address_after(program, address);
    }
    json_object_set_new(body, "instructions", list);
    return NULL;
}

const struct request_row disassembly_requests[] = {
    { "disassemble",
      REQUEST_NEEDS_PROGRAM | REQUEST_ONLY_LOOKS,
      disassemble,
      { "supportsDisassembleRequest" } },
    { 0 },
};
