/* What a frame of a node process is there for, going by its code or its symbol. */
#pragma once

#include "analyzer/load/sites.h"

enum frame_role {
    ROLE_FOREIGN,     /* in another file than V8's: libc, an addon */
    ROLE_PROGRAM,     /* JavaScript, WebAssembly or a regular expression */
    ROLE_INTERPRETER, /* stands for an interpreted function */
    ROLE_HANDLER,     /* runs one bytecode */
    ROLE_LIBRARY,     /* a builtin that programs call by name, such as Array.prototype.sort */
    ROLE_ENGINE,      /* any other part of V8 */
    ROLE_COLLECTOR,
    ROLE_COMPILER,
    ROLE_REPORTER, /* tells a profiler of new code */
    ROLE_NODE,
    ROLE_HELPER, /* in V8's file, and works for whoever has called it */
};

/* Not for concurrent use. `engine` may be NULL. */
enum frame_role node_role_of(const struct site *site, const struct load_object *engine);
