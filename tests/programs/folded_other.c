/* One more twin of the functions in folded.c, which is called through a pointer. */
int park(int number);

static int count_plums(int plums)
{
    return park(plums) * 3 + plums; /* in count_plums */
}

int count_far(int number)
{
    int (*volatile count)(int) = count_plums;
    return count(number) + 4;
}
