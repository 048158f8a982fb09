#include "collector/outside/family.h"

#include "collector/outside/target.h"
#include "collector/record/process.h"
#include "common/base/sys.h"
#include "common/host/files.h"

#include <unistd.h>

static void free_member(void *element)
{
    close_descriptor(&((struct member *)element)->map);
    g_free(element);
}

static void add_member(struct family *family, pid_t pid, enum membership state)
{
    struct member *member = g_new(struct member, 1);
    *member = (struct member){.pid = pid, .state = state, .map = -1};
    g_ptr_array_add(family->members, member);
    g_hash_table_insert(family->by_pid, GINT_TO_POINTER(pid), member);
}

static guint count_threads(const GArray *pids)
{
    guint count = 0;
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GArray) threads = target_threads(g_array_index(pids, pid_t, i));
        count += threads->len;
    }
    return count;
}

struct family *family_probe(struct probes *probes, const GArray *heads, bool has_children,
                            GError **error)
{
    struct family *family = g_new(struct family, 1);
    *family = (struct family){g_ptr_array_new_with_free_func(free_member),
                              g_hash_table_new(NULL, NULL), has_children};
    g_autoptr(GArray) expected = has_children ? target_descendants(heads) : NULL;
    probes_expect(probes, count_threads(expected ? expected : heads));
    for (guint i = 0; i < heads->len; i++) {
        if (!probes_attach(probes, g_array_index(heads, pid_t, i), error)) {
            family_free(family);
            return NULL;
        }
        add_member(family, g_array_index(heads, pid_t, i), MEMBER_PROBED);
    }
    family_extend(family, probes);
    return family;
}

void family_free(struct family *family)
{
    if (!family)
        return;
    g_hash_table_unref(family->by_pid);
    g_ptr_array_unref(family->members);
    g_free(family);
}

static enum membership probe_child(struct probes *probes, pid_t pid)
{
    g_autoptr(GArray) threads = target_threads(pid);
    const enum target_access access = target_access(pid);
    if (access != TARGET_OPEN)
        return access == TARGET_DENIED    ? MEMBER_DENIED
               : access == TARGET_FOREIGN ? MEMBER_FOREIGN
                                          : MEMBER_ENDED;
    if (!process_can_spare_descriptors(probes_descriptors(probes, threads->len)))
        return MEMBER_UNAFFORDABLE;
    return probes_attach(probes, pid, NULL) ? MEMBER_PROBED : MEMBER_DENIED;
}

/* A process is probed before its children are listed, so each child is either listed or an heir. */
bool family_extend(struct family *family, struct probes *probes)
{
    const guint before = family->members->len;
    for (guint i = 0; i < family->members->len && family->has_children; i++) {
        g_autoptr(GArray) children =
            target_children(((const struct member *)family->members->pdata[i])->pid);
        for (guint j = 0; j < children->len; j++) {
            const pid_t child = g_array_index(children, pid_t, j);
            if (child != getpid() && !family_member(family, child))
                add_member(family, child, probe_child(probes, child));
        }
    }
    return family->members->len > before;
}

const struct member *family_member(const struct family *family, pid_t pid)
{
    return g_hash_table_lookup(family->by_pid, GINT_TO_POINTER(pid));
}

GArray *family_select(const struct family *family, enum membership state)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < family->members->len; i++) {
        const struct member *member = family->members->pdata[i];
        if (member->state == state)
            g_array_append_val(pids, member->pid);
    }
    return pids;
}

bool family_is_whole(const struct family *family)
{
    for (guint i = 0; i < family->members->len; i++) {
        const struct member *member = family->members->pdata[i];
        if (member->state != MEMBER_PROBED && member->state != MEMBER_ENDED)
            return false;
    }
    return true;
}

void member_describe(struct member *member, struct tasks *tasks)
{
    const uint32_t pid = (uint32_t)member->pid;
    target_describe(member->pid, tasks);
    member->described_at = sys_clock(CLOCK_MONOTONIC);
    member->map = process_has_spare_descriptors() ? target_open_map(member->pid) : -1;
    member->stream = tasks_thread(tasks, pid, pid)->process->stream.number;
}
