#include "arch/blocking.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <time.h>

#include "base/macros.h"

enum {
    I386_SOCKETCALL = 102,
    I386_IPC_SEMTIMEDOP = 4,
    FUTEX_TIMEOUT_ARGUMENT = 3,
};

static bool is_plain_futex_wait(const uint64_t *arguments)
{
    return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
}

static bool is_relative_sleep(const uint64_t *arguments)
{
    int clock = (int)arguments[0];
    return !(arguments[1] & TIMER_ABSTIME) &&
           (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME);
}

static bool is_semtimedop(const uint64_t *arguments)
{
    return (uint16_t)arguments[0] == I386_IPC_SEMTIMEDOP;
}

#define HIDDEN .effect = STOP_IS_HIDDEN
#define HELPED(form, argument) STOP_NEEDS_HELPER, TIMEOUT_##form, .timeout_argument = (argument)
#define WAIT(form, argument) STOP_FAILS_WAIT, TIMEOUT_##form, .timeout_argument = (argument)
#define RECEIVE(form) STOP_CUTS_RECEIVING, .timeout_error = EAGAIN, .payload = PAYLOAD_##form
#define SEND(form) STOP_CUTS_SENDING, .timeout_error = EAGAIN, .payload = PAYLOAD_##form

/* clang-format off */
static const struct blocking_call calls[] = {
    { "futex",            { 202, 240,  98, 240 }, HELPED(TIMESPEC, 3), is_plain_futex_wait,
                                                  .timeout_error = ETIMEDOUT },
    { "futex",            {  -1, 422,  -1, 422 }, HELPED(WIDE_TIMESPEC, 3), is_plain_futex_wait,
                                                  .timeout_error = ETIMEDOUT },
    { "poll",             {   7, 168,  -1, 168 }, HELPED(MILLISECONDS, 2) },
    { "nanosleep",        {  35, 162, 101, 162 }, HELPED(TIMESPEC, 0) },
    { "clock_nanosleep",  { 230, 267, 115, 265 }, HELPED(TIMESPEC, 2), is_relative_sleep },
    { "clock_nanosleep",  {  -1, 407,  -1, 407 }, HELPED(WIDE_TIMESPEC, 2), is_relative_sleep },

    { "epoll_wait",       { 232, 256,  -1, 252 }, WAIT(MILLISECONDS, 3), .takes_descriptor = true },
    { "epoll_pwait",      { 281, 319,  22, 346 }, WAIT(MILLISECONDS, 3), .takes_descriptor = true },
    { "epoll_pwait2",     { 441, 441, 441, 441 }, WAIT(WIDE_TIMESPEC, 3), .takes_descriptor = true },
    { "rt_sigtimedwait",  { 128, 177, 137, 177 }, WAIT(TIMESPEC, 2), .timeout_error = EAGAIN },
    { "rt_sigtimedwait",  {  -1, 421,  -1, 421 }, WAIT(WIDE_TIMESPEC, 2), .timeout_error = EAGAIN },
    { "semop",            {  65,  -1, 193, 298 }, WAIT(NONE, 0) },
    { "semtimedop",       { 220,  -1, 192, 312 }, WAIT(TIMESPEC, 3), .timeout_error = EAGAIN },
    { "semtimedop",       {  -1, 420,  -1, 420 }, WAIT(WIDE_TIMESPEC, 3), .timeout_error = EAGAIN },
    { "ipc",              {  -1, 117,  -1,  -1 }, WAIT(TIMESPEC, 5), is_semtimedop,
                                                  .timeout_error = EAGAIN },
    { "io_getevents",     { 208, 247,   4, 245 }, WAIT(TIMESPEC, 4), .payload = PAYLOAD_EVENTS },
    { "io_pgetevents",    { 333, 385, 292, 399 }, WAIT(TIMESPEC, 4), .payload = PAYLOAD_EVENTS },
    { "io_pgetevents",    {  -1, 416,  -1, 416 }, WAIT(WIDE_TIMESPEC, 4), .payload = PAYLOAD_EVENTS },
    { "io_uring_enter",   { 426, 426, 426, 426 }, WAIT(OF_RING, 4), .timeout_error = ETIME,
                                                  .payload = PAYLOAD_RING },
    { "getrandom",        { 318, 355, 278, 384 }, WAIT(NONE, 0), .payload = PAYLOAD_RANDOM },
    { "copy_file_range",  { 326, 377, 285, 391 }, WAIT(NONE, 0), .payload = PAYLOAD_COPY },

    { "read",             {   0,   3,  63,   3 }, RECEIVE(BUFFER) },
    { "readv",            {  19, 145,  65, 145 }, RECEIVE(VECTOR) },
    { "pread64",          {  17, 180,  67, 180 }, RECEIVE(BUFFER) },
    { "preadv",           { 295, 333,  69, 361 }, RECEIVE(VECTOR) },
    { "preadv2",          { 327, 378, 286, 392 }, RECEIVE(VECTOR) },
    { "recv",             {  -1,  -1,  -1, 291 }, RECEIVE(BUFFER), .flags_argument = 3, 10 },
    { "recvfrom",         {  45, 371, 207, 292 }, RECEIVE(BUFFER), .flags_argument = 3, 12 },
    { "recvmsg",          {  47, 372, 212, 297 }, RECEIVE(MESSAGE), .flags_argument = 2, 17 },
    { "accept",           {  43,  -1, 202, 285 }, RECEIVE(NONE), .socketcall = 5 },
    { "accept4",          { 288, 364, 242, 366 }, RECEIVE(NONE), .socketcall = 18 },
    { "write",            {   1,   4,  64,   4 }, SEND(BUFFER) },
    { "writev",           {  20, 146,  66, 146 }, SEND(VECTOR) },
    { "pwritev2",         { 328, 379, 287, 393 }, SEND(VECTOR) },
    { "send",             {  -1,  -1,  -1, 289 }, SEND(BUFFER), .flags_argument = 3, 9 },
    { "sendto",           {  44, 369, 206, 290 }, SEND(BUFFER), .flags_argument = 3, 11 },
    { "sendmsg",          {  46, 370, 211, 296 }, SEND(MESSAGE), .flags_argument = 2, 16 },
    { "sendfile",         {  40, 187,  71, 187 }, SEND(FILE) },
    { "sendfile",         {  -1, 239,  -1, 239 }, SEND(FILE) },
    { "connect",          {  42, 362, 203, 283 }, STOP_CUTS_SENDING, .timeout_error = EINPROGRESS,
                                                  .socketcall = 3 },
    { "close",            {   3,   6,  57,   6 }, .effect = STOP_FAILS_PAST_CURE },

    { "restart_syscall",  { 219,   0, 128,   0 }, HIDDEN },
    { "pause",            {  34,  29,  -1,  29 }, HIDDEN },
    { "rt_sigsuspend",    { 130, 179, 133, 179 }, HIDDEN },
    { "futex_waitv",      { 449, 449, 449, 449 }, HIDDEN },
    { "select",           {  23, 142,  -1, 142 }, HIDDEN },
    { "pselect6",         { 270, 308,  72, 335 }, HIDDEN },
    { "pselect6",         {  -1, 413,  -1, 413 }, HIDDEN },
    { "ppoll",            { 271, 309,  73, 336 }, HIDDEN },
    { "ppoll",            {  -1, 414,  -1, 414 }, HIDDEN },
    { "wait4",            {  61, 114, 260, 114 }, HIDDEN },
    { "waitpid",          {  -1,   7,  -1,  -1 }, HIDDEN },
    { "waitid",           { 247, 284,  95, 280 }, HIDDEN },
    { "flock",            {  73, 143,  32, 143 }, HIDDEN },
    { "msgrcv",           {  70, 401, 188, 302 }, HIDDEN },
    { "mq_timedreceive",  { 243, 280, 183, 277 }, HIDDEN },

    /* An attach must see these to their end, to know the process's threads and program. */
    { "clone",            {  56, 120, 220, 120 }, HIDDEN },
    { "clone3",           { 435, 435, 435, 435 }, HIDDEN },
    { "fork",             {  57,   2,  -1,   2 }, HIDDEN },
    { "vfork",            {  58, 190,  -1, 190 }, HIDDEN },
    { "execve",           {  59,  11, 221,  11 }, HIDDEN },
    { "execveat",         { 322, 358, 281, 387 }, HIDDEN },
    { "exit",             {  60,   1,  93,   1 }, HIDDEN },
    { "exit_group",       { 231, 252,  94, 248 }, HIDDEN },
};
/* clang-format on */

static size_t column_of(const struct arch *arch)
{
    static const struct arch *const columns[] = { &arch_x86_64, &arch_i386, &arch_aarch64 };
    size_t column = 0;
    while (column < COUNT_OF(columns) && columns[column] != arch)
        column++;
    return column;
}

bool syscall_is_socketcall(const struct arch *arch, const struct syscall *call)
{
    return arch == &arch_i386 && call->number == I386_SOCKETCALL;
}

const struct blocking_call *blocking_call_of(const struct arch *arch, const struct syscall *call)
{
    size_t column = column_of(arch);
    bool is_socketcall = syscall_is_socketcall(arch, call);
    for (const struct blocking_call *row = calls; row < calls + COUNT_OF(calls); row++) {
        if (is_socketcall
                ? row->socketcall && row->socketcall == call->arguments[0]
                : row->numbers[column] >= 0 && (uint64_t)row->numbers[column] == call->number)
            return row;
    }
    return NULL;
}

bool syscall_waits_on_program(const struct arch *arch, const struct syscall *call)
{
    const struct blocking_call *row = blocking_call_of(arch, call);
    if (!row)
        return false;
    if (!strcmp(row->name, "futex"))
        return !call->arguments[FUTEX_TIMEOUT_ARGUMENT];
    if (!strcmp(row->name, "ppoll")) /* How AArch64 pauses. */
        return !call->arguments[1] && !call->arguments[2];
    return !strcmp(row->name, "pause") || !strcmp(row->name, "rt_sigsuspend");
}
