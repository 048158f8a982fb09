/* The kernel's own description of its performance monitoring units (PMUs), in sysfs: a folder for
 * each, with the layout of its event codes and some events by name. */
#pragma once

#include "common/host/error.h"

#include <linux/perf_event.h>
#include <stdint.h>

/* A file of one PMU, without its line end; or NULL. The caller frees it. */
char *pmu_file(const char *folder, const char *pmu, const char *name);

/* The names in one of a PMU's folders, such as "events", sorted. */
GPtrArray *pmu_names(const char *folder, const char *pmu, const char *name);

bool pmu_has_event(const char *folder, const char *pmu, const char *event);

/* Sets the type and the config words from terms such as "event=0xd1,umask=0x20" or
 * "mem-loads,ldlat=30". A later term overrides an earlier one. */
bool pmu_encode(const char *folder, const char *pmu, const char *terms,
                struct perf_event_attr *attr, GError **error);

/* Of int, from a list such as "0-3,8". */
GArray *numbers_in_list(const char *list);
