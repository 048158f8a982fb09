/* Moves known numbers of bytes through descriptors that are closed, copied and reused. */
#include "timing.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/wait.h>

static char data[1 << 20];

static int create(const char *name)
{
    return open(name, O_CREAT | O_RDWR | O_TRUNC, 0600);
}

static void put(int fd, size_t size)
{
    CHECK(write(fd, data, size) == (ssize_t)size);
}

KEPT static void put_small(int fd)
{
    put(fd, 10);
}

KEPT static void put_large(int fd)
{
    put(fd, 90);
}

KEPT static void read_cached(void)
{
    const int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 500; i++)
        CHECK(read(fd, data, sizeof data) == sizeof data);
    close(fd);
}

static void reuse_descriptors(void)
{
    const int fd = create("first");
    put(fd, 100);
    const int copy = dup(fd);
    close(fd);
    CHECK(create("second") == fd);
    put(fd, 200);
    put(copy, 1);
    dup2(fd, copy);
    put(copy, 2);
    FILE *stream = fdopen(fd, "w");
    fputs("four", stream);
    fclose(stream);
    stream = fopen("third", "w");
    CHECK(fileno(stream) == fd);
    fprintf(stream, "%300d", 1);
    CHECK(freopen("fourth", "w", stream));
    fprintf(stream, "%400d", 1); /* flushed by exit */
    if (!vfork()) {
        dup2(create("of the child"), copy);
        _exit(close(fd));
    }
    put(copy, 8);
    CHECK(sendfile(create("copied"), copy, &(off_t){0}, 150) == 150);
}

static void pool(void)
{
    const int fd = create("pooled");
    for (int i = 0; i < 20000; i++) {
        put_small(fd);
        put_large(fd);
    }
    if (!fork()) {
        put(fd, 7);
        _exit(0);
    }
    wait(NULL);
    wait(NULL);
    FILE *stream = fopen("pooled", "r");
    while (getc(stream) != EOF)
        continue;
}

static int talk(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (void *)&address, sizeof address) && !listen(listener, 1));
    getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
    for (int i = 0; i < 3; i++) {
        const int client = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(!connect(client, (void *)&address, sizeof address));
        const int served = accept(listener, NULL, NULL);
        put(client, 50);
        CHECK(recv(served, data, 50, MSG_PEEK) == 50 && recv(served, data, 50, 0) == 50);
        close(client);
        close(served);
    }
    return ntohs(address.sin_port);
}

int main(void)
{
    pool();
    read_cached();
    printf("%d\n", talk());
    reuse_descriptors();
    return 0;
}
