#include "dwarf/cfi_expression.h"

struct cfi_host {
    struct machine_host host;
    struct frame *frame;
    const uint64_t *cfa;
};

static void read_register(struct machine_host *host, unsigned dwarf, struct frame_register *result)
{
    frame_read_register(CONTAINER_OF(host, struct cfi_host, host)->frame, dwarf, result);
}

static bool ask(struct machine_host *host, struct evaluation *evaluation,
                const struct expression *from UNUSED, enum machine_question question,
                uint64_t operand UNUSED, uint64_t *answer)
{
    const uint64_t *cfa = CONTAINER_OF(host, struct cfi_host, host)->cfa;
    if (question != ASK_CFA || !cfa)
        return evaluation_fail(evaluation, VALUE_ERROR, "a CFI rule needs more than registers");
    *answer = *cfa;
    return true;
}

bool cfi_expression_compute(struct frame *frame, const uint64_t *cfa, const Dwarf_Op *operations,
                            size_t count, struct evaluation *evaluation, uint64_t *result)
{
    struct view *view = frame->stack->view;
    AUTO_BUFFER struct buffer bytes = { 0 };
    if (!expression_encode(&bytes, operations, count, view->arch->address_size))
        return evaluation_fail(evaluation, VALUE_ERROR, "a CFI rule refers to debug information");
    struct expression expression = { .bytes = (const uint8_t *)bytes.data,
                                     .size = bytes.size,
                                     .address_size = view->arch->address_size };
    struct cfi_host host = {
        .host = { .view = view,
                  .bias = frame->module ? module_bias(frame->module) : 0,
                  .read_register = read_register,
                  .ask = ask },
        .frame = frame,
        .cfa = cfa,
    };
    struct cell cell;
    if (!machine_compute(&host.host, evaluation, &expression, NULL, &cell))
        return false;
    *result = (uint64_t)cell.bits;
    return true;
}
