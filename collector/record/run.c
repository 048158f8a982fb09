#include "collector/record/run.h"

#include "collector/plan/trap_cost.h"
#include "collector/protocol/environment.h"
#include "collector/record/exact.h"
#include "common/base/sys.h"
#include "common/host/files.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

enum { USUAL_MOST_MAPPINGS = 65530 };

static char *unique_name(void)
{
    g_autofree char *host = g_strdup(g_get_host_name());
    g_strcanon(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    return g_strdup_printf("%.48s-%d-%08x", host, getpid(), g_random_int());
}

static void fill_control(struct control *control, const struct options *asked,
                         const struct plan *made)
{
    const uint64_t now = sys_clock(CLOCK_MONOTONIC);
    control->revision = CONTROL_REVISION;
    control->clock_period = made->clock_period;
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    control->tick_length = (uint64_t)tick.tv_nsec;
    control->most_mappings =
        (uint64_t)file_number("/proc/sys/vm/max_map_count", USUAL_MOST_MAPPINGS);
    control->is_multiplexed = made->is_multiplexed;
    control->has_timer = made->has_timer;
    control->follows_children = asked->follows_children;
    control->has_java_stacks = asked->has_java_stacks;
    control->has_python_stacks = asked->has_python_stacks;
    control->has_javascript_stacks = asked->has_javascript_stacks;
    control->wrappers = made->wrappers;
    control->source_count = made->source_count;
    for (uint32_t i = 0; i < made->source_count; i++) {
        control->sources[i] = made->sources[i];
        control->has_data_addresses |= (made->sources[i].attr.sample_type & PERF_SAMPLE_ADDR) != 0;
    }
    control->record_from = asked->window_start ? now + asked->window_start : 0;
    control->record_until = asked->window_end ? now + asked->window_end : UINT64_MAX;
    control->toggle_signal = asked->toggle_signal;
    control->is_paused = asked->starts_paused;
    control->trap_cost = asked->is_strict ? 0 : trap_cost_measure(made);
    control->starts_under_way = !asked->outside && !exact_is_asked(asked);
    control->files = file_view_now();
}

static void make_room_for_notices(const struct live_run *created)
{
    const int problem = posix_fallocate(created->control_fd, 0, sizeof(struct control));
    created->control->is_watched = !problem;
    created->control->notes[NOTE_NO_WATCHER] = problem ? (uint64_t)problem + 1 : 0;
}

bool run_create(struct live_run *created, const char *experiment_path, GError **error)
{
    const int folder = created->folder_fd = open(experiment_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    created->experiment_path = g_strdup_printf("/proc/self/fd/%d", folder);
    created->name = unique_name();
    created->own_notices = g_async_queue_new_full(g_free);
    created->control_path = run_file_path(experiment_path, created->name, CONTROL_SUFFIX);
    /* Its blocks are allocated before it is mapped, so that a full disk raises no SIGBUS later. */
    const int fd = created->control_fd =
        open(created->control_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    const int problem =
        fd < 0 || folder < 0 ? errno : posix_fallocate(fd, 0, UNWATCHED_CONTROL_SIZE);
    created->control = problem ? NULL : sys_map(sizeof(struct control), MAP_SHARED, fd, 0);
    if (!created->control || getentropy(created->secret, sizeof created->secret))
        return fail(error, FAILURE_INPUT,
                    "cannot write to the experiment %s: %s; check its disk and 'ulimit -f', or "
                    "name another place with -o",
                    experiment_path, problem ? g_strerror(problem) : "its files cannot be mapped");
    fill_control(created->control, created->asked, created->plan);
    if (created->plan->wall_interval)
        make_room_for_notices(created);
    presence_mark(fd, PRESENCE_OF_COLLECT, true);
    return true;
}

void run_clear(struct live_run *created)
{
    if (created->control)
        munmap(created->control, sizeof *created->control);
    if (created->name) {
        presence_mark(created->control_fd, PRESENCE_OF_COLLECT, false); /* the broker may go on */
        g_async_queue_unref(created->own_notices);
        close_descriptor(&created->folder_fd);
        close_descriptor(&created->control_fd);
    }
    g_free(created->experiment_path);
    g_free(created->name);
    g_free(created->control_path);
    *created = (struct live_run){0};
}

char **run_environment(const struct live_run *created)
{
    const struct handover handover = {created->runtime_path, created->control_path,
                                      strlen(created->runtime_path),
                                      .secret = {created->secret[0], created->secret[1]}};
    const size_t size = environment_space(environ, &handover);
    return environment_inject(g_malloc(size), size, environ, &handover);
}

char *run_stream_path(const struct live_run *created, uint32_t number)
{
    return g_strdup_printf("%s/" STREAMS_FOLDER "/%s.%u" STREAM_SUFFIX, created->experiment_path,
                           created->name, number);
}

/* A removal takes the folder last, or leaves it if we have just written there. */
char *run_find_experiment(const struct live_run *created)
{
    return faccessat(created->folder_fd, MANIFEST_FILE, F_OK, 0) == 0
               ? g_file_read_link(created->experiment_path, NULL)
               : NULL;
}
