#include "analyzer/features/waits/waiters.h"

#include "analyzer/analysis/disclosure.h"

enum { THREADS_IN_TEXT = 2, LONGEST_TITLE = 48 };

/* The first `length` bytes or, if that is not all of it, the whole words among them. A stack
 * follows on the same line, so it must be short. */
static char *start_of(const char *title, size_t length, bool is_all)
{
    if (is_all && length <= LONGEST_TITLE)
        return g_strndup(title, length);
    length = MIN(length, LONGEST_TITLE);
    while (length && title[length - 1] != ' ')
        length--;
    return length ? g_strdup_printf("%.*s...", (int)length, title) : NULL;
}

char *told_thread(const struct analysis *analysis, const struct thread_totals *thread)
{
    const char *title = disclosed_title(analysis, thread->process);
    const bool is_main = thread->tid == process_last_stream(thread->process)->pid;
    g_autofree char *name = disclosed_thread_name(analysis, thread),
                    *start = title && is_main ? start_of(title, strlen(title), true) : NULL;
    return g_strdup_printf("thread %u:%u (%s)", thread->process->index + 1, thread->number,
                           start ? start : name);
}

static int by_thread(const void *a, const void *b)
{
    const struct thread_totals *x = a, *y = b;
    return x->process != y->process ? (x->process->index < y->process->index ? -1 : 1)
                                    : (x->number > y->number) - (x->number < y->number);
}

char *listed_threads(GHashTable *threads)
{
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(threads), by_thread);
    GString *text = g_string_new(NULL);
    for (const GList *each = all; each; each = each->next) {
        const struct thread_totals *thread = each->data;
        g_string_append_printf(text, "%s%u:%u", text->len ? "," : "", thread->process->index + 1,
                               thread->number);
    }
    return g_string_free(text, false);
}

/* The words that the titles of all those threads' processes begin with, in brackets; or "". */
static char *common_title(const struct analysis *analysis, const GList *threads)
{
    const char *first = NULL;
    size_t length = SIZE_MAX;
    bool are_equal = true;
    for (; threads; threads = threads->next) {
        const char *title =
            disclosed_title(analysis, ((const struct thread_totals *)threads->data)->process);
        if (!title)
            return g_strdup("");
        first = first ? first : title;
        size_t same = 0;
        while (same < length && title[same] && title[same] == first[same])
            same++;
        length = same;
        are_equal &= strcmp(title, first) == 0;
    }
    g_autofree char *start = first ? start_of(first, length, are_equal) : NULL;
    return start ? g_strdup_printf(" (%s)", start) : g_strdup("");
}

char *told_threads(const struct analysis *analysis, GHashTable *threads)
{
    const guint count = g_hash_table_size(threads);
    g_autoptr(GList) all = g_hash_table_get_keys(threads);
    if (count == 1)
        return told_thread(analysis, all->data);
    g_autofree char *title = common_title(analysis, all);
    if (count <= THREADS_IN_TEXT) {
        g_autofree char *list = listed_threads(threads);
        return g_strconcat("threads ", list, title, NULL);
    }
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    for (const GList *each = all; each; each = each->next)
        g_hash_table_add(processes, (void *)((const struct thread_totals *)each->data)->process);
    const guint owners = g_hash_table_size(processes);
    return owners == 1 ? g_strdup_printf("%u threads%s", count, title)
           : owners == count
               ? g_strdup_printf("%u processes%s", count, title)
               : g_strdup_printf("%u threads of %u processes%s", count, owners, title);
}
