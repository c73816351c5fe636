static volatile int per_file;

int wait_there(int count);
