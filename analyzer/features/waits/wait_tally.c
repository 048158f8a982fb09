#include "analyzer/features/waits/wait_tally.h"

#include "analyzer/features/waits/wait_stacks.h"

/* One thread's part of a use, before stacks can be put into words. The key is compared as bytes. */
struct share {
    struct share_key {
        struct wait_subject *subject;
        const struct process *process;
        const char *role;
        uint64_t thread_key, node;
    } key;
    struct idleness idleness; /* in the share with no role, which a thread has for each subject */
    uint64_t values[];
};

static guint hash_share(const void *element)
{
    const struct share_key *key = element;
    return (guint)mix64(mix64(key->subject->id + (key->node << 32)) + key->thread_key +
                        ((uint64_t)key->process->index << 16));
}

static gboolean equal_shares(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct share_key)) == 0;
}

static guint hash_mention(const void *element)
{
    const struct subject_mention *mention = element;
    return (guint)mix64(mention->subject + ((uint64_t)mention->image->index << 48));
}

static gboolean equal_mentions(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct subject_mention)) == 0;
}

static void free_use(void *element)
{
    g_hash_table_unref(((struct use *)element)->threads);
    g_free(element);
}

static void free_subject(void *element)
{
    g_ptr_array_unref(((struct wait_subject *)element)->uses);
    g_free(element);
}

/* Two libraries may occupy an address in turn, so the key holds the time of its mapping. */
static struct subject_mention key_of(const struct wait_tally *tally, struct subject_mention mention)
{
    const struct mapping *mapping =
        address_space_find(&mention.image->space, mention.subject, mention.time, NULL);
    mention.time = mapping ? mapping->time : 0;
    mention.detail &= tally->family->detail_mask;
    return mention;
}

const struct wait_subject *wait_tally_subject(const struct wait_tally *tally,
                                              struct subject_mention mention)
{
    const struct subject_mention key = key_of(tally, mention);
    return g_hash_table_lookup(tally->by_mention, &key);
}

struct wait_subject *wait_subject_new(const struct wait_tally *tally, struct subject_name name)
{
    struct wait_subject *subject =
        g_malloc0(sizeof *subject + tally->catalog->width * sizeof *subject->values);
    *subject = (struct wait_subject){tally->subjects->len + tally->groups->len + 1, name,
                                     .uses = g_ptr_array_new_with_free_func(free_use)};
    return subject;
}

struct use *wait_subject_use(const struct wait_tally *tally, GHashTable *known,
                             struct wait_subject *subject, const struct use *like)
{
    g_autofree char *identity = g_strdup_printf("%u %s %s", subject->id, like->role, like->key);
    struct use *use = g_hash_table_lookup(known, identity);
    if (!use) {
        use = g_malloc0(sizeof *use + tally->catalog->width * sizeof *use->values);
        *use = (struct use){like->key, like->role, like->node,
                            .threads = g_hash_table_new(NULL, NULL)};
        g_ptr_array_add(subject->uses, use);
        g_hash_table_insert(known, g_steal_pointer(&identity), use);
    }
    use->node = MIN(use->node, like->node);
    return use;
}

static struct wait_subject *subject_of(struct wait_tally *tally, struct subject_mention mention)
{
    const struct subject_mention key = key_of(tally, mention);
    struct wait_subject *subject = g_hash_table_lookup(tally->by_mention, &key);
    if (subject)
        return subject;
    const struct subject_name name = tally->family->name(mention, &tally->naming);
    subject = g_hash_table_lookup(tally->by_identity, name.identity);
    if (!subject) {
        subject = wait_subject_new(tally, name);
        g_ptr_array_add(tally->subjects, subject);
        g_hash_table_insert(tally->by_identity, (char *)name.identity, subject);
    }
    g_hash_table_insert(tally->by_mention, g_memdup2(&key, sizeof key), subject);
    return subject;
}

static const char *role_of(const struct wait_tally *tally, uint32_t column)
{
    for (size_t i = 1; i < FAMILY_METRICS; i++)
        if (column == tally->column_of[i] && tally->family->roles[i])
            return tally->family->roles[i];
    return tally->family->roles[0];
}

static struct share_key without_stack(struct share_key key)
{
    key.role = NULL;
    key.node = 0;
    return key;
}

static struct share *share_of(struct wait_tally *tally, struct share_key key)
{
    struct share *share = g_hash_table_lookup(tally->shares, &key);
    if (!share) {
        share = g_malloc0(sizeof *share + tally->catalog->width * sizeof *share->values);
        share->key = key;
        g_hash_table_add(tally->shares, share);
    }
    return share;
}

void wait_tally_observe(const struct observed_sample *observed, void *context)
{
    struct wait_tally *tally = context;
    const struct sample *sample = observed->sample;
    const struct process *process = observed->image->process;
    /* A wait comes a second time, as wall. */
    const bool is_as_wall = observed->state != STATE_RUNNING;
    const uint32_t column =
        is_as_wall ? observed->image->column_of[sample->metric] : observed->column;
    if (!(tally->columns >> column & 1) || !(observed->count || observed->weight))
        return;
    struct wait_subject *subject =
        subject_of(tally, (struct subject_mention){observed->image, sample->time, sample->subject,
                                                   sample->subject_detail});
    const struct share_key key = {subject, process, role_of(tally, observed->column),
                                  observed->thread->key, observed->node};
    if (is_as_wall) {
        const struct idleness part = {observed->weight,
                                      observed->state == STATE_IDLE ? observed->weight : 0};
        idleness_add(&subject->idleness, part);
        idleness_add(&share_of(tally, without_stack(key))->idleness, part);
        return;
    }
    struct share *share = share_of(tally, key);
    observed_add(observed, share->values + process->first_column);
    observed_add(observed, subject->values + process->first_column);
    observed_add(observed, tally->total.value + process->first_column);
}

/* The same for nodes that differ only in lines that are not shown, or in their builds. */
static const char *stack_key(const struct analysis *analysis, struct wait_tally *tally,
                             GHashTable *known, uint32_t node)
{
    const char *key = g_hash_table_lookup(known, GUINT_TO_POINTER(node));
    if (key)
        return key;
    auto_told_stack stack = told_stack_of(analysis, node);
    g_autofree char *folded = told_stack_folded(&stack);
    key = chunk_format(tally->naming.texts, "%s:%u", folded,
                       analysis->catalog->sides.count > 1 ? 0 : told_stack_own(&stack)->place.line);
    g_hash_table_insert(known, GUINT_TO_POINTER(node), (char *)key);
    return key;
}

static void gather_uses(const struct analysis *analysis, struct wait_tally *tally)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tally->shares);
    for (void *element; g_hash_table_iter_next(&iterator, &element, NULL);) {
        const struct share *share = element;
        if (!share->key.role)
            continue;
        const uint32_t node = (uint32_t)share->key.node;
        const char *key = stack_key(analysis, tally, keys, node);
        struct use *use =
            wait_subject_use(tally, uses, share->key.subject,
                             &(struct use){key, share->key.role, node, .threads = NULL});
        const struct share_key of_thread = without_stack(share->key);
        const struct share *whole = g_hash_table_lookup(tally->shares, &of_thread);
        if (whole)
            idleness_add(&use->idleness, whole->idleness);
        add_values(use->values, share->values, tally->catalog->width);
        g_hash_table_add(use->threads, thread_set_find(analysis_profile(analysis)->threads,
                                                       share->key.process, share->key.thread_key));
    }
}

struct wait_tally *wait_tally_new(const struct catalog *catalog, const struct wait_family *family)
{
    struct wait_tally *tally = g_new(struct wait_tally, 1);
    *tally = (struct wait_tally){
        .family = family,
        .naming = {.is_compared = catalog->sides.count > 1, .texts = g_string_chunk_new(4096)},
        .catalog = catalog,
        .subjects = g_ptr_array_new_with_free_func(free_subject),
        .groups = g_ptr_array_new_with_free_func(free_subject),
        .by_identity = g_hash_table_new(g_str_hash, g_str_equal),
        .by_mention = g_hash_table_new_full(hash_mention, equal_mentions, g_free, NULL),
        .shares = g_hash_table_new_full(hash_share, equal_shares, g_free, NULL)};
    for (size_t i = 0; i < FAMILY_METRICS; i++) {
        tally->column_of[i] = catalog_column(catalog, family->metrics[i]);
        tally->columns |= tally->column_of[i] ? 1U << tally->column_of[i] : 0;
    }
    return tally;
}

struct wait_tally *wait_tally_load(const struct analysis *analysis,
                                   const struct wait_family *family)
{
    struct wait_tally *tally = analysis_gather(analysis, family->gatherer);
    gather_uses(analysis, tally);
    return tally;
}

void wait_tally_free(struct wait_tally *tally)
{
    g_hash_table_unref(tally->shares);
    g_hash_table_unref(tally->by_mention);
    g_hash_table_unref(tally->by_identity);
    g_ptr_array_unref(tally->subjects);
    g_ptr_array_unref(tally->groups);
    g_string_chunk_free(tally->naming.texts);
    g_clear_pointer(&tally->naming.file_names, g_hash_table_unref);
    g_free(tally);
}
