#include "collector/outside/stolen_time.h"

#include "common/base/bytes.h"
#include "common/base/sys.h"
#include "common/host/files.h"

#include <unistd.h>

enum { FIELD_IDLE = 3, FIELD_IO_WAIT, FIELD_STEAL = 7, STEP = 10 * NS_PER_MS, MOST_OVER_SHARE = 3 };

struct machine_time machine_time_now(void)
{
    g_autofree char *text = file_text("/proc/stat");
    struct machine_time time = {0};
    if (!text || !g_str_has_prefix(text, "cpu "))
        return time;
    char *at = text + strlen("cpu ");
    for (int field = 0; field <= FIELD_STEAL; field++) {
        const uint64_t amount =
            g_ascii_strtoull(at, &at, 10) * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
        if (field == FIELD_STEAL)
            time.stolen = amount;
        else if (field != FIELD_IDLE && field != FIELD_IO_WAIT)
            time.busy += amount;
    }
    return time;
}

struct machine_time machine_time_since(struct machine_time start)
{
    const struct machine_time now = machine_time_now();
    return (struct machine_time){excess(now.busy, start.busy), excess(now.stolen, start.stolen)};
}

uint64_t without_stolen_time(uint64_t counted, uint64_t known, struct machine_time span)
{
    const double share = span.stolen ? (double)span.stolen / (double)(span.busy + span.stolen) : 0;
    const uint64_t ours = MIN(span.stolen, (uint64_t)((double)counted * share));
    /* The kernel's total lacks a child if it lacks more than can well have been stolen from us. */
    if (known &&
        known + MIN(span.stolen, MOST_OVER_SHARE * ours) + MIN(STEP, counted / 10) >= counted)
        return known;
    return MAX(known, counted - ours);
}
