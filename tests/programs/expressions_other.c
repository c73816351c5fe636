/* A second unit for expressions.c, with names of its own. */
struct opaque {
    int secret;
};

static struct opaque instance = { 99 };
struct opaque *hidden = &instance;
int shared_total = 1000;
static int twin = 2;

int other_twin(void);

int other_twin(void)
{
    return twin++;
}
