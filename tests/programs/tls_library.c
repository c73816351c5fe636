__thread long in_library = -1;

void set_in_library(long value)
{
    in_library = value;
}
