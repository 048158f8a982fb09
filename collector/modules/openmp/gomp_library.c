#include "collector/modules/openmp/gomp_library.h"

#include "collector/runtime/next.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"
#include "common/base/elf_headers.h"
#include "common/format/openmp_words.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

enum { REMEMBERED_CALLERS = 8, STATIC_LIBRARIES = 4, LOADER_FAILURE = 127 };

struct known_library {
    struct gomp_library library;
    struct known_library *next;
    _Atomic uint64_t seen_at; /* the number of unloads when it was last found */
};

/* The object that begins a region. */
struct caller {
    uintptr_t code, start, end, bias;
    const char *path;
    const ElfW(Dyn) * dynamic;
    unsigned runtimes; /* in the whole process */
};

static struct known_library *_Atomic all_libraries;

static THREAD_LOCAL struct binding {
    uintptr_t start, end;
    uint64_t unloads;
    const struct gomp_library *library;
} bindings[REMEMBERED_CALLERS];
static THREAD_LOCAL unsigned next_binding;

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct caller *caller = context;
    caller->runtimes += is_openmp_library(chars_base_name(object->dlpi_name));
    struct caller found = {.code = caller->code,
                           .start = UINTPTR_MAX,
                           .bias = object->dlpi_addr,
                           .path = object->dlpi_name,
                           .runtimes = caller->runtimes};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t start = found.bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            found.dynamic = (const void *)start;
        if (segment->p_type == PT_LOAD) {
            found.start = start < found.start ? start : found.start;
            found.end = start + segment->p_memsz;
        }
    }
    if (found.code >= found.start && found.code < found.end)
        *caller = found;
    return 0;
}

/* The loader relocates these in place, unless the section is read-only. */
static const void *dynamic_table(const struct caller *caller, int64_t tag)
{
    const uintptr_t value = elf_dynamic_value(caller->dynamic, tag);
    return (const void *)(value && value < caller->start ? caller->bias + value : value);
}

/* Only what every runtime has: with libomp preloaded, rarer names still bind to libgomp. */
static bool is_common_import(const char *name)
{
    static const char *const starts[] = {
        "omp_get_thread_num", "omp_get_num_threads", "omp_get_max_threads", "GOMP_barrier",
        "GOMP_loop_end",      "GOMP_sections_",      "GOMP_single_",        "GOMP_critical_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (chars_after(name, starts[i]))
            return true;
    return false;
}

/* What the loader has bound another of the caller's OpenMP imports to, or NULL. */
static const void *bound_import(const struct caller *caller, int64_t table_tag, int64_t size_tag)
{
    const ElfW(Rela) *entries = dynamic_table(caller, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(caller, DT_SYMTAB);
    const char *names = dynamic_table(caller, DT_STRTAB);
    const size_t count = entries && symbols && names
                             ? elf_dynamic_value(caller->dynamic, size_tag) / sizeof *entries
                             : 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_common_import(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name))
            continue;
        const uintptr_t target = *(const uintptr_t *)(caller->bias + entries[i].r_offset);
        if (target && (target < caller->start || target >= caller->end))
            return (const void *)target;
    }
    return NULL;
}

static const char *path_of(const void *code)
{
    Dl_info info;
    return code && dladdr(code, &info) ? info.dli_fname : NULL;
}

/* Without a version first, to find another preloaded tool. */
static void *look_up(void *scope, const char *name, const char *version)
{
    void *function = dlsym(scope, name);
    return function ? function : dlvsym(scope, name, version);
}

static struct gomp_library library_in(void *scope)
{
#define LOOK_UP(name, version, arguments) look_up(scope, #name, version),
    struct gomp_library library = {.entries = {GOMP_ENTRIES(LOOK_UP)}};
    void *thread_number = dlsym(scope, "omp_get_thread_num");
    if (path_of(dlsym(scope, "__kmpc_fork_call")) != path_of(thread_number)) {
        library.thread_number = thread_number;
        library.team_size = dlsym(scope, "omp_get_num_threads");
    }
    return library;
}

/* The loader tries the global scope and then the caller's own. But the global one may have gained
 * a runtime since, so its earlier decisions come first. */
static struct gomp_library find_library(const struct caller *caller)
{
    const void *import = bound_import(caller, DT_JMPREL, DT_PLTRELSZ);
    const char *bound = path_of(import ? import : bound_import(caller, DT_RELA, DT_RELASZ));
    const char *global = path_of(dlsym(RTLD_NEXT, "omp_get_thread_num"));
    const char *const local[] = {bound == global ? NULL : bound, global ? NULL : caller->path};
    for (size_t i = 0; i < COUNT_OF(local); i++) {
        void *scope = local[i] && *local[i] ? dlopen(local[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (!scope)
            continue;
        const struct gomp_library library = library_in(scope);
        NEXT(dlclose)(scope);
        if (library.entries[ENTRY_GOMP_parallel])
            return library;
    }
    return library_in(RTLD_NEXT);
}

static _Noreturn void give_up(void)
{
    static const char message[] = "collect: cannot find the program's OpenMP library\n";
    SYS(SYS_write, 2, message, sizeof message - 1);
    SYS(SYS_exit_group, LOADER_FAILURE);
    __builtin_unreachable();
}

static struct known_library *intern(const struct gomp_library *library)
{
    static struct known_library first_ones[STATIC_LIBRARIES];
    static atomic_uint count;
    struct known_library *known = all_libraries;
    while (known && __builtin_memcmp(&known->library, library, sizeof *library) != 0)
        known = known->next;
    if (known)
        return known;
    const unsigned index = count++;
    known = index < STATIC_LIBRARIES ? &first_ones[index]
                                     : sys_map(sizeof *known, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!known || !library->entries[ENTRY_GOMP_parallel])
        give_up();
    known->library = *library;
    known->next = all_libraries;
    while (!atomic_compare_exchange_weak(&all_libraries, &known->next, known))
        continue;
    return known;
}

static __attribute__((noinline)) const struct gomp_library *bind(uintptr_t code, uint64_t unloads)
{
    struct caller caller = {.code = code, .start = code, .end = code + 1};
    dl_iterate_phdr(visit_object, &caller);
    /* dlsym would deadlock in a worker whose region was begun by a constructor under dlopen. */
    struct known_library *known = caller.runtimes == 1 ? all_libraries : NULL;
    while (known && known->seen_at != unloads)
        known = known->next;
    if (!known) {
        const int error = errno;
        const struct gomp_library library = find_library(&caller);
        dlerror(); /* or the program would find our error there */
        errno = error;
        known = intern(&library);
        known->seen_at = unloads;
    }
    bindings[next_binding++ % REMEMBERED_CALLERS] =
        (struct binding){caller.start, caller.end, unloads, &known->library};
    return &known->library;
}

const struct gomp_library *gomp_library_for(const void *code)
{
    const uint64_t unloads = objects_unloads();
    for (const struct binding *binding = bindings; binding < bindings + REMEMBERED_CALLERS;
         binding++)
        if ((uintptr_t)code - binding->start < binding->end - binding->start &&
            binding->unloads == unloads)
            return binding->library;
    return bind((uintptr_t)code, unloads);
}
