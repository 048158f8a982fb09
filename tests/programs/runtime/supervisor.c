/* supervisor CASE [collect...]: starts `[collect...] ./supervisor listen` as a shell starts a job
 * on a terminal, and checks what its signals do. Every case passes on the bare program too. */
#include "burn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNTED SIGRTMIN    /* it queues, so a second copy cannot hide */
#define MARK (SIGRTMIN + 1) /* comes after any other that is on its way */

static pid_t job, program;
static int terminal, news;

static void tell(int number)
{
    CHECK(write(STDOUT_FILENO, &number, sizeof number) == sizeof number);
}

static int hear(void)
{
    int number = 0;
    return read(news, &number, sizeof number) == sizeof number ? number : -1;
}

static void listens(void)
{
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGINT);
    sigaddset(&heard, COUNTED);
    sigaddset(&heard, MARK);
    sigprocmask(SIG_BLOCK, &heard, NULL);
    tell(getpid());
    for (int number; sigwait(&heard, &number) == 0;)
        tell(number);
}

static void start_job(char **command)
{
    int ends[2];
    terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    CHECK(grantpt(terminal) == 0 && unlockpt(terminal) == 0 && setsid() > 0 &&
          pipe2(ends, O_CLOEXEC) == 0);
    const int controlling = open(ptsname(terminal), O_RDWR | O_CLOEXEC);
    job = fork();
    if (job == 0) {
        signal(SIGTTOU, SIG_IGN);
        CHECK(setpgid(0, 0) == 0 && tcsetpgrp(controlling, getpid()) == 0);
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        dup2(ends[1], STDOUT_FILENO);
        execvp(command[0], command);
        _exit(98);
    }
    close(ends[1]);
    news = ends[0];
    program = hear();
    CHECK(program > 0);
}

static void expect_nothing_more(void)
{
    CHECK(kill(job, MARK) == 0 && hear() == MARK);
}

static int next_status(int flags)
{
    int status = 0;
    CHECK(waitpid(job, &status, flags) == job);
    return status;
}

static void end_job(int number)
{
    kill(job, number);
    const int status = next_status(0);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == number && hear() == -1);
}

static void sends(void)
{
    for (int i = 0; i < 300; i++) {
        CHECK(kill(i % 3 ? -job : job, COUNTED) == 0 && hear() == COUNTED);
        expect_nothing_more();
    }
    end_job(SIGTERM);
}

static void types_interrupt(void)
{
    for (int i = 0; i < 100; i++) {
        CHECK((i % 2 ? kill(job, SIGINT) == 0 : write(terminal, "\3", 1) == 1) && hear() == SIGINT);
        expect_nothing_more();
    }
    end_job(SIGHUP);
}

static void expect_stop(int number, pid_t to_continue)
{
    const int status = next_status(WUNTRACED);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == number);
    CHECK(kill(to_continue, SIGCONT) == 0 && WIFCONTINUED(next_status(WCONTINUED)));
    expect_nothing_more();
}

static void stops(void)
{
    for (int i = 0; i < 5; i++) {
        CHECK(write(terminal, "\32", 1) == 1);
        expect_stop(SIGTSTP, -job);
        kill(job, SIGTSTP);
        expect_stop(SIGTSTP, job);
        kill(-job, SIGSTOP);
        expect_stop(SIGSTOP, job);
        kill(program, SIGSTOP);
        expect_stop(SIGSTOP, program);
    }
    end_job(SIGTERM);
}

static void kills(void)
{
    end_job(SIGKILL);
}

static void kill_job(void)
{
    if (job > 0 && waitpid(job, NULL, WNOHANG) == 0)
        kill(-job, SIGKILL);
}

static void give_up(int number)
{
    kill_job();
    _exit(97);
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {{"listen", listens},
                                             {"send", sends},
                                             {"interrupt", types_interrupt},
                                             {"stop", stops},
                                             {"kill", kills}};
    CHECK(count > 1 && count < 14);
    if (strcmp(arguments[1], "listen") != 0) {
        char *command[16] = {0};
        memcpy(command, arguments + 2, (size_t)(count - 2) * sizeof *command);
        command[count - 2] = arguments[0];
        command[count - 1] = "listen";
        signal(SIGHUP, SIG_IGN); /* our terminal goes when we do */
        signal(SIGALRM, give_up);
        alarm(60);
        atexit(kill_job);
        start_job(command);
    }
    return run_case(cases, COUNT_OF(cases), arguments[1]);
}
