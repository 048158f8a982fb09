/* What users give to -metrics and -sort; and the same text on its way to a terminal and to JSON. */
#include "analyzer/metrics/metric.h"
#include "common/host/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {
        "samples",      "user",    "system",     "cycles",
        "instructions", "watch:x", "watch:x:rw", "skl::MEM_LOAD_RETIRED:L3_MISS"};
    struct catalog catalog = {.width = COUNT_OF(names)};
    for (uint32_t i = 0; i < catalog.width; i++) {
        catalog.columns[i] = (struct column){names[i], .meaning = meaning_of(names[i])};
        catalog.column_of[catalog.columns[i].meaning] = i;
    }
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GArray) metrics = metrics_of(&catalog);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) choices = metric_list_parse(metrics, text, &error);
    if (choices ? error || !choices->len : !error)
        abort();

    g_autofree char *printable = text_printable(text), *word = text_shell_word(text),
                    *unquoted = g_shell_unquote(word, NULL);
    g_autoptr(json_t) json = text_json(text);
    g_autofree char *dumped = json_dumps(json, JSON_ENCODE_ANY);
    if (!dumped || !g_utf8_validate(printable, -1, NULL) || strpbrk(printable, "\033\r\n") ||
        strcmp(unquoted, text) != 0)
        abort();
    return 0;
}
