/* The sites that the Java rule puts into stacks. Each loader thread remembers those that it has
 * asked for, and takes the resolver's mutex only for a new one. */
#pragma once

#include "analyzer/features/java/jvm_duties.h"
#include "analyzer/load/languages.h"
#include "common/format/java_format.h"

struct java_sites {
    struct address_cache methods, code, owners, operations;
    uint32_t markers[JAVA_STATES], duties[JVM_DUTIES];
};

/* Whose code a machine frame is. */
enum owner {
    OWNER_PROGRAM,
    OWNER_GENERATED, /* shown as the program's where nothing names it */
    OWNER_JVM,       /* with its launcher */
    OWNER_PLUMBING,  /* libc, which starts the JVM's threads and signal handlers */
};

void java_sites_init(struct java_sites *sites);
void java_sites_clear(struct java_sites *sites);

/* For a JAVA_WORD_METHOD or JAVA_WORD_TYPE. SITE_TOTAL if the view leaves that method out. */
uint32_t java_method_site(struct java_sites *sites, const struct rewriting *rewriting,
                          uint64_t word);

/* The site of a frame in generated code, under the name that its word gives it. */
uint32_t java_code_site(struct java_sites *sites, const struct rewriting *rewriting, uint64_t word,
                        uint32_t machine_site);

/* <JVM-System> for JAVA_NO_FRAMES; for a failure, a row that gives its reason. */
uint32_t java_marker_site(struct java_sites *sites, const struct rewriting *rewriting,
                          enum java_state state);

enum owner java_site_owner(struct java_sites *sites, const struct rewriting *rewriting,
                           uint32_t machine_site);

/* The callee of <JVM-System> that stands for a duty. SITE_TOTAL for DUTY_OTHER. */
uint32_t java_duty_site(struct java_sites *sites, const struct rewriting *rewriting,
                        enum jvm_duty duty);

enum jvm_operation java_site_operation(struct java_sites *sites, const struct rewriting *rewriting,
                                       uint32_t machine_site);
