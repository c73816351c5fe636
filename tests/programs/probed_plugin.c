/* A library for probed.c to load. */
int plugin_calls;

int plugin_work(int job);

int plugin_work(int job)
{
    return job + ++plugin_calls;
}
