/* What /proc says of a process, and the upkeep of our own descriptors. */
#pragma once

#include "common/store/manifest.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* 0 if there is no such thread. */
pid_t process_of_thread(pid_t tid);
pid_t process_parent(pid_t pid);

/* Not above 0 if the process has been waited for. */
pid_t process_of_pidfd(int fd);

/* The ID that it has in its own PID namespace. */
pid_t process_inner_id(pid_t pid);
pid_t process_inner_thread_id(pid_t tid);

/* The size of its table of descriptors. */
uint64_t process_descriptor_room(pid_t pid);

uid_t process_user(pid_t pid); /* the real one */
bool process_is_stopped(pid_t pid);
bool process_catches(pid_t pid, int signal_number);

/* Whether it has our root and our mounts. True too if it has ended. */
bool process_shares_our_files(pid_t pid);

struct process_rights {
    uid_t user;    /* the effective one */
    bool are_ours; /* its users, groups and capabilities */
};

/* False once the thread has begun to end, which is before it loses its root and its mounts. */
bool process_read_rights(pid_t tid, struct process_rights *rights);

/* Opens the kernel's counts of its reads and writes, or gives -1. Only root could do that once the
 * process has ended, but the descriptor serves until it has been waited for. */
int process_open_transfers(pid_t pid);

/* Sets the summary's `reads` and `writes` from such a descriptor, to zero if it cannot be read. */
void process_read_transfers(int fd, struct run_summary *summary);

/* For a forked child: closes all descriptors but `kept`, which ends with -1, and takes another
 * name, so that whoever signals collect by name does not reach it. */
void process_hide(const int kept[]);

/* The same for one that outlives us: it leaves our session and folder, and can be signalled. */
void process_become_helper(const int kept[]);

/* Whether more can be opened and still leave some for writing the experiment. */
bool process_has_spare_descriptors(void);
bool process_can_spare_descriptors(uint64_t count);

/* Fills any closed standard stream, for us alone, so that no file of ours takes its number. */
void process_reserve_standard_streams(void);

/* Lets go of all that we inherited but standard error, so that a pipe ends when the program closes
 * it. */
void process_release_inherited(void);

/* SIGNAL_SET(SIGINT, SIGTERM) is the set of those signals. */
#define SIGNAL_SET(...) signal_set((const int[]){__VA_ARGS__, 0})
sigset_t signal_set(const int numbers[]);
