/* lldb's questions about the machine, the process, its registers and its mappings. */
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "stub/linux/procfs.h"
#include "stub/rsp/lldb.h"

/* The vendor is left open, so that lldb takes it from the program's file. */
static void add_architecture(struct buffer *reply, const char *name, size_t address_size)
{
    buffer_add_text(reply, "triple:");
    reply_add_hex_text(reply, name);
    reply_add_hex_text(reply, "--linux");
    buffer_printf(reply, ";ostype:linux;endian:little;ptrsize:%zu;", address_size);
}

void lldb_add_hex_field(struct buffer *reply, const char *key, const char *text)
{
    AUTO_BUFFER struct buffer printable = { 0 };
    text_add_printable(&printable, text, strlen(text));
    buffer_printf(reply, "%s:", key);
    reply_add_hex(reply, printable.data, printable.size);
    buffer_add_char(reply, ';');
}

static struct error *describe_host(struct client *client, struct cursor *args UNUSED)
{
    struct buffer *reply = &client->reply;
    struct utsname host = { 0 };
    uname(&host);
    add_architecture(reply, host.machine, sizeof(void *));
    buffer_printf(reply, "os_version:%.*s;vm-page-size:%ld;",
                  (int)strspn(host.release, "0123456789."), host.release, sysconf(_SC_PAGESIZE));
    lldb_add_hex_field(reply, "os_build", host.release);
    lldb_add_hex_field(reply, "os_kernel", host.version);
    lldb_add_hex_field(reply, "hostname", host.nodename);
    return NULL;
}

static struct error *describe_process(struct client *client, struct cursor *args UNUSED)
{
    const struct process *process = client_process(client);
    struct procfs_status status;
    buffer_printf(&client->reply, "pid:%x;", (unsigned)process->pid);
    if (procfs_read_status(process->pid, &status))
        buffer_printf(&client->reply, "parent-pid:%x;real-uid:%x;", (unsigned)status.parent,
                      status.uid);
    add_architecture(&client->reply, process->arch->name, process->arch->address_size);
    return NULL;
}

static const char *encoding_of(const struct reg *reg)
{
    if (strncmp(reg->type, "ieee_", strlen("ieee_")) == 0)
        return "encoding:ieee754;format:float";
    return reg->size > sizeof(uint64_t) ? "encoding:vector;format:vector-uint8"
                                        : "encoding:uint;format:hex";
}

static const char *role_of(const struct reg_layout *layout, const struct reg *reg)
{
    if (reg == layout->pc)
        return "pc";
    if (reg == layout->sp)
        return "sp";
    return reg == layout->fp ? "fp" : NULL;
}

/* An lldb that was built without XML asks for one register after another, until it gets an error.
 * It knows the argument registers by their names. */
static struct error *describe_register(struct client *client, struct cursor *args)
{
    const struct reg_layout *layout = client_process(client)->layout;
    const struct reg *reg = reg_by_number(layout, cursor_hex(args));
    TRY(cursor_check_end(args));
    if (!reg)
        return error_new(ERROR_NOT_FOUND, "no such register");
    size_t offset = 0;
    for (unsigned number = 0; number < reg->number; number++)
        offset += reg_by_number(layout, number)->size;

    struct buffer *reply = &client->reply;
    bool general = reg->regset == REGSET_GENERAL;
    buffer_printf(reply, "name:%s;bitsize:%d;offset:%zu;%s;set:%s Registers;", reg->name,
                  8 * reg->size, offset, encoding_of(reg),
                  general ? "General Purpose" : "Floating Point");
    if (reg->dwarf != NO_DWARF_NUMBER && reg_by_dwarf(layout, (unsigned)reg->dwarf) == reg)
        buffer_printf(reply, "ehframe:%d;dwarf:%d;", reg->dwarf, reg->dwarf);
    if (role_of(layout, reg))
        buffer_printf(reply, "generic:%s;", role_of(layout, reg));
    return NULL;
}

static void add_mapping(struct buffer *reply, const struct procfs_mapping *mapping)
{
    buffer_printf(reply, "start:%" PRIx64 ";size:%" PRIx64 ";permissions:%s%s%s;", mapping->start,
                  mapping->end - mapping->start, mapping->readable ? "r" : "",
                  mapping->writable ? "w" : "", mapping->executable ? "x" : "");
    if (mapping->path[0])
        lldb_add_hex_field(reply, "name", mapping->path);
}

/* An address outside any mapping gets the gap up to the next one, without permissions. */
static struct error *describe_region(struct client *client, struct cursor *args)
{
    if (cursor_at_end(args))
        return client_ok(client);
    cursor_expect(args, ":");
    const struct process *process = client_process(client);
    uint64_t address = arch_untag(process->arch, cursor_hex(args));
    TRY(cursor_check_end(args));
    AUTO_MAPS struct procfs_maps maps;
    TRY(procfs_read_maps(process_live_tid(process), &maps));

    uint64_t gap_end = UINT64_MAX;
    ARRAY_EACH(struct procfs_mapping, mapping, &maps.mappings) {
        if (address < mapping->start) {
            gap_end = mapping->start;
            break;
        }
        if (address < mapping->end) {
            add_mapping(&client->reply, mapping);
            return NULL;
        }
    }
    buffer_printf(&client->reply, "start:%" PRIx64 ";size:%" PRIx64 ";", address,
                  gap_end - address);
    return NULL;
}

/* After a timeout, lldb finds its place in the stream of replies with this. */
static struct error *echo(struct client *client, struct cursor *args)
{
    buffer_add_text(&client->reply, "qEcho:");
    reply_add_binary(&client->reply, args->next, cursor_remaining(args));
    return NULL;
}

static struct error *use_error_strings(struct client *client, struct cursor *args UNUSED)
{
    client->features |= CLIENT_ERROR_STRINGS;
    return client_ok(client);
}

static const struct packet packets[] = {
    { "QEnableErrorStrings", NO_ARGUMENTS, .handle = use_error_strings },
    { "qHostInfo", NO_ARGUMENTS, .handle = describe_host },
    { "qProcessInfo", NO_ARGUMENTS | NEEDS_PROCESS, .handle = describe_process },
    { "qRegisterInfo", JOINED_ARGUMENTS | NEEDS_PROCESS, .handle = describe_register },
    { "qMemoryRegionInfo", NEEDS_PROCESS, .handle = describe_region },
    { "qEcho:", .handle = echo, .feature = "qEcho+" },
    { 0 },
};

const struct packet_family lldb_info_packets = { .packets = packets };
