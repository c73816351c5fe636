/* `monitor record-entry`: keeps functions' entry registers for `monitor stack` and `monitor eval`.
 */
#include "base/alloc.h"
#include "stub/inspect/breakpoints/entry_log.h"
#include "stub/rsp/monitor.h"

/* For one program in one process, until the client leaves. */
struct entry_recording {
    uint64_t image_id;
    struct target *target;
    struct placer placer;
    struct entry_recorder recorder;
    struct entry_recording *next;
};

static struct entry_recording *find_recording(const struct client *client,
                                              const struct process *process)
{
    struct entry_recording *recording;
    LL_SEARCH_SCALAR(client->entry_recordings, recording, image_id, process->image_id);
    return recording;
}

static struct error *start_recording(struct client *client, struct process *process,
                                     struct entry_recording **result)
{
    struct target *target;
    TRY(target_for_process(process, &(struct file_search){ 0 }, &target));
    struct entry_recording *recording = *result = NEW(struct entry_recording);
    recording->image_id = process->image_id;
    recording->target = target;
    placer_start(&recording->placer, process, target);
    entry_recorder_start(&recording->recorder, &recording->placer);
    LL_PREPEND(client->entry_recordings, recording);
    return NULL;
}

static struct error *watch_sites(struct entry_recording *recording, const UT_array *sites)
{
    AUTO_ERROR struct error *error =
        error_new(ERROR_UNSUPPORTED, "it is inlined everywhere, and so is never entered");
    bool watches_any = false;
    ARRAY_EACH(struct where_place, site, sites) {
        if (!site->is_inlined) {
            error_free(error);
            error = entry_recorder_watch(&recording->recorder, site);
            watches_any |= !error;
        }
    }
    if (!watches_any)
        return TAKE(error);
    TRY(placer_update(&recording->placer));
    return placement_check(&recording->recorder.placement);
}

struct error *monitor_record_entry(struct client *client, const char *function)
{
    AUTO_WHERE struct where where = { 0 };
    if (error_discard(where_parse(function, &where)) || where.kind != WHERE_FUNCTION)
        return error_new(ERROR_USAGE, "usage: monitor record-entry FUNCTION");
    TRY(client_check_process(client));
    struct process *process = client_process(client);

    struct entry_recording *recording = find_recording(client, process);
    if (!recording)
        TRY(start_recording(client, process, &recording));
    TRY(placer_update(&recording->placer));
    AUTO_ARRAY UT_array sites = ARRAY_OF(struct where_place);
    TRY(where_resolve(&where, recording->target->modules, &sites));
    TRY(error_wrap(watch_sites(recording, &sites), "cannot record %s", where.text));

    static const char done[] = "Recording its entry values, for the calls from now on.\n";
    monitor_print(client, done, strlen(done));
    return NULL;
}

const struct entry_log *monitor_entry_log(const struct client *client,
                                          const struct process *process)
{
    const struct entry_recording *recording = find_recording(client, process);
    return recording ? &recording->recorder.log : NULL;
}

void monitor_entries_drop_client(struct client *client)
{
    struct entry_recording *recording, *next;
    LL_FOREACH_SAFE(TAKE(client->entry_recordings), recording, next) {
        placer_stop(&recording->placer);
        target_free(recording->target);
        free(recording);
    }
}
