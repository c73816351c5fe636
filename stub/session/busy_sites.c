#include "stub/session/busy_sites.h"

#include "base/alloc.h"
#include "dwarf/where/windows.h"
#include "stub/patch/stand_in.h"
#include "stub/session/jump_order.h"
#include "stub/session/session.h"

/* Goes to the worker, and back to the loop. */
struct busy_site {
    struct loop_task task;
    struct session *session;
    pid_t pid;
    uint64_t image_id, address;
    struct hook_code code;

    struct window window; /* Of size 0 if there is none. */
    struct order order;
};

static void offer(struct loop_task *task)
{
    AUTO_FREE struct busy_site *site = CONTAINER_OF(task, struct busy_site, task);
    struct process *process = control_find_process(site->session->bridge->control, site->pid);
    hook_code_free(&site->code);
    if (!site->window.size || !process || process->image_id != site->image_id) {
        order_free(&site->order);
        return;
    }
    site->order.layout = process->layout;
    stand_in_offer(process, &site->window, site->order);
}

/* The frames of a stopped program may point into modules that an update would replace. */
static struct error *find_window(struct busy_site *site)
{
    struct program *program;
    session_set_search(site->session, NULL);
    TRY(session_bind(site->session, site->pid, PROGRAM_RUNNING, &program));
    if (program->state == PROGRAM_STOPPED)
        return NULL;
    session_begin_work(site->session, true);
    TRY(program_update(program));
    struct where_place place = where_place_reached(program->modules, site->address, false);
    const struct trap *trap;
    TRY(where_admit(program->modules, &place, &trap));

    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place), windows = ARRAY_OF(struct window);
    struct window_rules rules = { !host_may_have_shadow_stack(program->snapshot.live_tid, false) };
    utarray_push_back(&places, &place);
    where_plan_windows(&places, rules, &windows);
    const struct window *window = utarray_front(&windows);
    /* A thread cannot be put back before a pad that has signed its return address. */
    if (!window || (place.address < window->address && program->view->arch->strip_return_address))
        return NULL;
    site->order = jump_order(program, &place, &site->code, &(enum gate){ 0 });
    TRY(slow_work_check());
    site->window = *window;
    return NULL;
}

static void plan(struct loop_task *task)
{
    struct busy_site *site = CONTAINER_OF(task, struct busy_site, task);
    error_free(find_window(site));
    task->run = offer;
    loop_post(site->session->bridge->loop, task);
}

void busy_site_plan(struct site_watcher *watcher, struct process *process, uint64_t address)
{
    if (!window_reach(process->arch))
        return;
    struct busy_site *site = NEW(struct busy_site);
    *site = (struct busy_site){ { .run = plan },
                                CONTAINER_OF(watcher, struct session, site_watcher),
                                process->pid,
                                process->image_id,
                                .address = address };
    site_gather_conditions(process->space, address, &site->code.conditions);
    site_gather_collection(process->space, address, &site->code.collection);
    if (error_discard(session_post(site->session, &site->task)))
        offer(&site->task);
}
