/* A perf.data file, through its reader, the walker of stack copies, the loader and some reports. */
#include "analyzer/cli/commands.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const reports[] = {"overview",  "functions", "header",
                                          "processes", "data",      "samples"};
    static FILE *nowhere;
    static int fd;
    if (!nowhere) {
        fd = memfd_create("perf.data", 0);
        nowhere = stderr = fopen("/dev/null", "w"); /* libFuzzer keeps its own */
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    }
    if (ftruncate(fd, 0) || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct catalog *catalog = catalog_open((const char *[]){path}, 1, NULL, NULL);
    if (!catalog)
        return 0;
    struct analysis *analysis = analysis_new(catalog);
    analysis->printer->out = nowhere;
    analysis->printer->format = size % 2 ? &text_format : &json_format;
    command_run(command_find(reports[size / 2 % COUNT_OF(reports)], NULL), analysis, NULL, NULL);
    analysis_free(analysis);
    return 0;
}
