#include "common/host/parallel.h"

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

void run_in_parallel(void *function(void *job), void *jobs, size_t job_size, size_t count)
{
    g_autofree pthread_t *threads = g_new(pthread_t, count);
    g_autofree bool *has_thread = g_new0(bool, count);
    for (size_t i = 1; i < count; i++)
        has_thread[i] = !pthread_create(&threads[i], NULL, function, (char *)jobs + i * job_size);
    for (size_t i = 0; i < count; i++) {
        if (has_thread[i])
            pthread_join(threads[i], NULL);
        else
            function((char *)jobs + i * job_size);
    }
}
