/* Another file's names, for values.c. */
static volatile int twin = 2;
int elsewhere = 8;

int other_twin(void)
{
    return twin;
}
