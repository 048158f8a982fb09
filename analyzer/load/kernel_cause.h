/* Says why a thread was in the kernel when a sample of system time was taken, from the code at
 * which it came back. It needs no privilege and nothing but the stack, so old experiments gain too.
 */
#pragma once

#include "analyzer/load/resolver.h"

#define SYSTEM_CALL_PREFIX "<syscall:"
#define SIGNAL_NAME "<Signal-delivery>"
#define FAULTS_NAME "<Faults-and-interrupts>"
#define STOPPED_NAME "<Stopped>"

static inline bool site_is_kernel_cause(const struct site *site)
{
    const char *name = site_name(site);
    return name && (g_str_has_prefix(name, SYSTEM_CALL_PREFIX) || strcmp(name, FAULTS_NAME) == 0 ||
                    strcmp(name, SIGNAL_NAME) == 0 || strcmp(name, STOPPED_NAME) == 0);
}

/* The site that goes under a stack's `count` sites, outermost first: <syscall:NAME>, SIGNAL_NAME or
 * FAULTS_NAME. SITE_TOTAL if the code is not at hand, or the stack has the kernel's own frames. */
uint32_t kernel_cause(struct resolver *resolver, const uint32_t *sites, uint32_t count);
