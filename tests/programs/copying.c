/* Has the kernel copy a file and make random bytes again and again, and fails at a short count. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
    static char data[8 << 20];
    int from = memfd_create("from", 0), to = memfd_create("to", 0);
    if (write(from, data, sizeof data) != sizeof data)
        return 2;
    for (int i = 0; i < 100; i++) {
        off_t read_at = 0, written_at = 0;
        if (copy_file_range(from, &read_at, to, &written_at, sizeof data, 0) != sizeof data ||
            read_at != sizeof data || written_at != sizeof data)
            return 1;
    }
    int noise = open("/dev/urandom", O_RDONLY);
    for (int i = 0; i < 5; i++) {
        if (pread(noise, data, sizeof data, 0) != sizeof data)
            return 1;
    }
    return 0;
}
