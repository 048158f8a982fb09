#include "collector/outside/subject.h"

#include "collector/record/process.h"
#include "common/base/sys.h"

enum { SWITCH_REPEATS = 5, FIRST_REPEAT = 5 * NS_PER_MS, SCALINGS_PER_DOUBLING = 8 };

static struct subject *subject_new(const struct options *asked, const struct plan *made,
                                   const struct rings *rings, pid_t pid, enum probes_start start)
{
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){.pid = pid,
                                .parent = process_parent(pid),
                                .awaits_exec = start != START_AT_SWITCH,
                                .is_sampling = start == START_AT_EXEC};
    probes_init(&subject->probes, asked, made, rings, start);
    return subject;
}

struct subject *subject_open(const struct options *asked, const struct plan *made,
                             const struct rings *rings, pid_t pid, enum probes_start start,
                             GError **error)
{
    struct subject *subject = subject_new(asked, made, rings, pid, start);
    if (!probes_attach(&subject->probes, pid, error))
        g_clear_pointer(&subject, subject_free);
    return subject;
}

struct subject *subject_open_running(const struct options *asked, const struct plan *made,
                                     const struct rings *rings, const GArray *pids, GError **error)
{
    struct subject *subject =
        subject_new(asked, made, rings, g_array_index(pids, pid_t, 0), START_AT_SWITCH);
    subject->family = family_probe(&subject->probes, pids, asked->follows_children, error);
    if (!subject->family)
        g_clear_pointer(&subject, subject_free);
    return subject;
}

void subject_free(void *subject)
{
    struct subject *self = subject;
    probes_close(&self->probes);
    family_free(self->family);
    g_free(subject);
}

/* A thread that is being created during a switch inherits the old state, and passes it on. */
void subject_switch(struct subject *subject, bool is_sampling, uint64_t now)
{
    probes_switch(&subject->probes, subject->is_sampling = is_sampling);
    subject->repeats_left = SWITCH_REPEATS;
    subject->repeat_time = now + FIRST_REPEAT;
}

/* A switch is repeated at growing intervals, since the creator may have been kept from running. */
void subject_follow_window(struct subject *subject, bool is_due, uint64_t now)
{
    if (subject->awaits_exec)
        return;
    if (is_due != subject->is_sampling)
        subject_switch(subject, is_due, now);
    if (!subject->repeats_left || now < subject->repeat_time)
        return;
    probes_switch(&subject->probes, subject->is_sampling);
    subject->repeat_time =
        now + ((uint64_t)FIRST_REPEAT << (1 + SWITCH_REPEATS - subject->repeats_left--));
}

/* Reading every event takes long, and their shares settle as the run goes on. */
void subject_follow_multiplexing(struct subject *subject, uint64_t now)
{
    if (subject->awaits_exec || now < subject->next_scaling)
        return;
    subject->first_scaling = subject->first_scaling ? subject->first_scaling : now;
    subject->next_scaling = now + (now - subject->first_scaling) / SCALINGS_PER_DOUBLING;
    probes_update_scales(&subject->probes);
}
