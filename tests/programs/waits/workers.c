/* Worker processes that wait for locks in the kind of shared memory that the first argument names:
 * all for one semaphore, and then each for its own and for its own pipe. With a second argument,
 * they are killed while they wait for their own. */
#include "../runtime/burn.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_TAIL_CALL __asm__ volatile("")

enum { WORKERS = 5, PAGE = 65536, SIZE = 2 * PAGE };

struct board {
    char padding[64];
    sem_t common, own[WORKERS];
    _Atomic int arrivals;
};

static int segment = -1, file = -1;
static char *anonymous;

/* At a new address each time, and from a file without its first part. */
static struct board *map_board(void)
{
    char *memory = anonymous ? anonymous + PAGE
                   : segment >= 0
                       ? (char *)shmat(segment, NULL, 0) + PAGE
                       : mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, PAGE);
    CHECK(memory != MAP_FAILED);
    return (struct board *)memory;
}

static struct board *make_board(const char *kind)
{
    char name[32];
    snprintf(name, sizeof name, "/workers.%d", getpid());
    if (strcmp(kind, "anonymous") == 0)
        anonymous = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    else if (strcmp(kind, "sysv") == 0)
        CHECK((segment = shmget(IPC_PRIVATE, SIZE, 0600)) >= 0);
    else if (strcmp(kind, "memfd") == 0)
        file = memfd_create("board", 0);
    else
        CHECK((file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600)) >= 0 && !shm_unlink(name));
    CHECK(file < 0 || ftruncate(file, SIZE) == 0);
    struct board *board = map_board();
    CHECK(segment < 0 || shmctl(segment, IPC_RMID, NULL) == 0);
    sem_init(&board->common, 1, 0);
    for (int i = 0; i < WORKERS; i++)
        sem_init(&board->own[i], 1, 0);
    return board;
}

__attribute__((noinline)) void on_common(struct board *board)
{
    board->arrivals++;
    sem_wait(&board->common);
    NO_TAIL_CALL;
}

__attribute__((noinline)) void on_own(struct board *board, int index)
{
    board->arrivals++;
    sem_wait(&board->own[index]);
    NO_TAIL_CALL;
}

__attribute__((noinline)) void on_pipe(struct board *board, int fd)
{
    char letter;
    board->arrivals++;
    CHECK(read(fd, &letter, 1) == 1);
}

static int is_asleep(pid_t pid)
{
    char path[32], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *stat = fopen(path, "r");
    CHECK(stat && fscanf(stat, "%*d %*s %c", &state) == 1);
    fclose(stat);
    return state == 'S';
}

static void await_sleepers(const struct board *board, const pid_t *workers, int round)
{
    for (int i = 0; i < WORKERS; i++)
        while (board->arrivals < round * WORKERS || !is_asleep(workers[i]))
            usleep(1000);
    usleep(20000);
}

int main(int count, char **arguments)
{
    struct board *board = make_board(arguments[1]);
    pid_t workers[WORKERS];
    int pipes[WORKERS][2];
    for (int i = 0; i < WORKERS; i++) {
        CHECK(pipe(pipes[i]) == 0);
        board = map_board();
        if ((workers[i] = fork()))
            continue;
        snprintf(arguments[0], sizeof "./workers", "pool: %d", i);
        on_common(board);
        on_own(board, i);
        on_pipe(board, pipes[i][0]);
        return 0;
    }
    await_sleepers(board, workers, 1);
    for (int i = 0; i < WORKERS; i++)
        sem_post(&board->common);
    await_sleepers(board, workers, 2);
    for (int i = 0; i < WORKERS; i++)
        count > 2 ? kill(workers[i], SIGKILL) : sem_post(&board->own[i]);
    if (count == 2)
        await_sleepers(board, workers, 3);
    for (int i = 0; i < WORKERS; i++)
        CHECK(write(pipes[i][1], "", 1) == 1);
    while (wait(NULL) > 0)
        continue;
}
