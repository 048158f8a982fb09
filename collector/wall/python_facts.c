#include "collector/wall/python_facts.h"

#include "collector/outside/target.h"
#include "collector/record/rights.h"
#include "collector/wall/watched_thread.h"

#include <unistd.h>

/* No two records of a companion have the same serial number, whichever image writes them. */
static uint32_t new_number(struct fact_keeper *keeper)
{
    return PYTHON_COMPANION_FACT |
           (uint32_t)((struct python_facts *)keeper)->image->process.stream.serial;
}

static void record(struct fact_keeper *keeper, const uint8_t *fact, size_t size)
{
    watched_image_record(
        ((struct python_facts *)keeper)->image,
        (struct process_fields){RECORD_LANGUAGE_FACT, 1, 1, {LANGUAGE_PYTHON}, {{fact, size}}});
}

static size_t find_file(struct fact_keeper *keeper, char path[LONGEST_FACT_TEXT + 1], size_t length,
                        struct stat *status)
{
    const struct watched_image *image = ((struct python_facts *)keeper)->image;
    if (!rights_note(image->shared->run, target_living_thread((pid_t)image->process.pid)))
        return 0;
    path[length] = 0;
    g_autofree char *link = g_strdup_printf("/proc/%d/%s", ((struct python_facts *)keeper)->tid,
                                            *path == '/' ? "root" : "cwd"),
                    *seen = g_strconcat(link, "/", path, NULL);
    if (*path == '<' || stat(seen, status) || *path == '/')
        return length;
    g_autofree char *folder = g_file_read_link(link, NULL),
                    *whole = folder ? g_build_filename(folder, path, NULL) : NULL;
    return whole && strlen(whole) <= LONGEST_FACT_TEXT
               ? g_strlcpy(path, whole, LONGEST_FACT_TEXT + 1)
               : length;
}

/* The runtime announces the first thread as the image begins. Without it, the process may be far
 * older than the recording, and its birth is known to a tick. */
static uint64_t start_of(const struct watched_image *image)
{
    const uint64_t now = sys_clock(CLOCK_REALTIME);
    struct target_state state;
    if (!image->has_runtime && target_state((pid_t)image->process.pid, &state))
        return now - sys_clock(CLOCK_BOOTTIME) +
               (state.birth + 1) * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    const uint64_t steady_now = sys_clock(CLOCK_MONOTONIC);
    uint64_t first = steady_now;
    g_autoptr(GList) threads = g_hash_table_get_values(image->threads);
    for (const GList *link = threads; link; link = link->next)
        first = MIN(first, ((const struct watched_thread *)link->data)->first.time);
    return now - (steady_now - first);
}

struct python_facts *python_facts_new(struct watched_image *image)
{
    struct python_facts *facts = g_new0(struct python_facts, 1);
    facts->keeper = (struct fact_keeper){&facts->known,   image->process.stream.number,
                                         start_of(image), new_number,
                                         record,          find_file};
    facts->image = image;
    return facts;
}

void python_facts_add_interpreter(struct python_facts *facts, const struct interpreter *python)
{
    struct watched_image *image = facts->image;
    watched_image_use(image, python->evaluator.address);
    places_record_interpreter(python, &facts->keeper, image->shared->tasks.now,
                              image->has_runtime ? FOUND_BESIDE_RUNTIME : FOUND_WITHOUT_RUNTIME);
}
