/* A library that defines only the names for large files, or with -DCALLER a program that checks
 * that those reach it, and that the plain names do not. */
#include <aio.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MARK = -42 };

#ifdef CALLER
int main(void)
{
    char byte;
    struct aiocb64 request = {.aio_fildes = -1};
    return open64("", O_RDONLY) != MARK || pread64(-1, &byte, 1, 0) != MARK ||
           fcntl64(-1, F_GETFD) != MARK || fopen64("", "r") != stdin ||
           mmap64(NULL, 0, 0, 0, -1, 0) != stdin || aio_read64(&request) != MARK ||
           open("", O_RDONLY) != -1 || pread(-1, &byte, 1, 0) != -1 || fopen("", "r");
}
#else
int open64(const char *path, int flags, ...)
{
    return MARK;
}

ssize_t pread64(int fd, void *data, size_t size, off64_t offset)
{
    return MARK;
}

int fcntl64(int fd, int command, ...)
{
    return MARK;
}

FILE *fopen64(const char *path, const char *mode)
{
    return stdin;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return stdin;
}

int aio_read64(struct aiocb64 *request)
{
    return MARK;
}
#endif
