#include "analyzer/load/loader.h"

#include "analyzer/load/derivation.h"
#include "analyzer/load/kernel_cause.h"
#include "analyzer/load/languages.h"
#include "analyzer/load/lasting.h"
#include "analyzer/load/wall.h"
#include "common/host/files.h"

/* One block in the reading. */
struct lane {
    const struct block_task *task;
    GByteArray *buffer;
    /* Of the sample in hand. */
    uint32_t column, time_kind_columns; /* within the side; the second has a bit for each */
    enum walk_status status;
    struct stack_top top;
    bool lasts, has_kernel_sites;
    bool owes_wall, is_measured; /* a measured wait is taken a second time, as wall */
    enum thread_state state;
    enum wait_purpose purpose; /* as a language has it */
    const uint32_t *leaf;      /* NULL if it is not selected */
    const struct standing *standing;
    bool is_thread_selected;
    /* Since the last change of thread, and of phase. */
    struct thread_totals thread_totals;
    struct amounts paused, phase_amounts;
    const char *phase;
    /* The nodes of the previous sample's callers, after the one that they hang from. */
    uint32_t path_depth, path[MAX_SHOWN_DEPTH + 1];
    uint32_t sites[MAX_SHOWN_DEPTH];
    struct derivation derivation;
    struct block_reader reader;
};

struct loader {
    struct profile *profile;
    const struct load_options *options;
    pthread_mutex_t *mutex;
    struct quality quality;
    struct glimpses glimpses;
    GHashTable *leaps;
    struct resolver resolver;
    struct kernel_sites kernel_sites;
    const char *open_file;
    int fd;
    uint32_t lasting_columns;
    void *language_states[LANGUAGES]; /* each from its first sample on */
    uint32_t dropped_sites[MAX_SHOWN_DEPTH];
    struct lane lanes[LOADER_LANES];
};

struct loader *loader_new(struct profile *profile, const struct load_options *options,
                          pthread_mutex_t *mutex)
{
    struct loader *loader = g_new0(struct loader, 1);
    loader->profile = profile;
    loader->options = options;
    loader->mutex = mutex;
    loader->fd = -1;
    loader->glimpses = glimpses_new(profile->catalog);
    loader->leaps = leap_counts_new();
    loader->lasting_columns = lasting_columns(profile->catalog);
    resolver_init(&loader->resolver, &profile->sites, mutex, options->policy);
    return loader;
}

void loader_finish(struct loader *loader)
{
    add_values((uint64_t *)&loader->profile->quality, (const uint64_t *)&loader->quality,
               sizeof(struct quality) / sizeof(uint64_t));
    for (size_t i = 0; i < LOADER_LANES; i++) {
        g_clear_pointer(&loader->lanes[i].buffer, g_byte_array_unref);
        g_free(loader->lanes[i].derivation.state);
    }
    FOR_FEATURES_WITH(rule, feature) {
        g_clear_pointer(&loader->language_states[feature->rule->language], feature->rule->end);
    }
    glimpses_absorb(&loader->profile->glimpses, &loader->glimpses);
    leap_counts_absorb(loader->profile->leaps, loader->leaps);
    close_descriptor(&loader->fd);
    resolver_clear(&loader->resolver);
    kernel_sites_clear(&loader->kernel_sites);
    g_free(loader);
}

static void flush_phase(struct loader *loader, struct lane *lane)
{
    struct profile *profile = loader->profile;
    if (lane->phase) {
        pthread_mutex_lock(loader->mutex);
        if (!g_hash_table_contains(profile->phases, lane->phase))
            g_hash_table_insert(profile->phases, (char *)lane->phase, g_new0(struct amounts, 1));
        add_values(g_hash_table_lookup(profile->phases, lane->phase), lane->phase_amounts.value,
                   MAX_COLUMNS);
        pthread_mutex_unlock(loader->mutex);
    }
    lane->phase = NULL;
    lane->phase_amounts = (struct amounts){0};
}

static void flush_thread(struct loader *loader, struct lane *lane)
{
    struct profile *profile = loader->profile;
    struct thread_totals *part = &lane->thread_totals;
    if (!part->process)
        return;
    pthread_mutex_lock(loader->mutex);
    struct thread_totals *whole = g_hash_table_lookup(profile->threads, part);
    if (whole) {
        struct amounts sum = whole->amounts;
        add_values(sum.value, part->amounts.value, MAX_COLUMNS);
        struct thread_states states = whole->states;
        add_values(states.time, part->states.time, STATES);
        /* A companion mostly leaves the name to its stream. */
        if (!*whole->name || (*part->name && part->named_in >= whole->named_in))
            *whole = *part;
        whole->amounts = sum;
        whole->states = states;
    } else {
        g_hash_table_add(profile->threads, g_memdup2(part, sizeof *part));
    }
    struct process_totals *process = &profile->processes[part->process->index];
    add_values(process->amounts.value, part->amounts.value, MAX_COLUMNS);
    add_values(profile->images[lane->task->image->index].value, part->amounts.value, MAX_COLUMNS);
    add_values(process->paused.value, lane->paused.value, MAX_COLUMNS);
    pthread_mutex_unlock(loader->mutex);
    *part = (struct thread_totals){0};
    lane->paused = (struct amounts){0};
}

static void take_thread(struct loader *loader, struct lane *lane)
{
    const struct block_reader *reader = &lane->reader;
    flush_thread(loader, lane);
    lane->thread_totals =
        (struct thread_totals){.process = lane->task->image->process,
                               .key = thread_key(lane->task->image, reader->thread_number),
                               .tid = reader->tid,
                               .named_in = lane->task->number};
    g_strlcpy(lane->thread_totals.name, reader->thread_name, sizeof lane->thread_totals.name);
    lane->standing = standing_of(lane->task->image, reader->thread_number);
    lane->is_thread_selected =
        selection_takes_thread(loader->options->selection, &lane->thread_totals);
}

static void take_tally(struct loader *loader, struct lane *lane, uint32_t column)
{
    const uint64_t kind = lane->reader.tally_kind, amount = lane->reader.tally_amount;
    const struct selection *selection = loader->options->selection;
    const uint32_t site = kind == TALLY_OVERHEAD ? SITE_OVERHEAD : SITE_UNSAMPLED;
    struct tree *tree = loader->profile->tree;
    const struct process *process = lane->task->image->process;
    const uint32_t wall_share = process_column(process, wall_column_for(process, lane->column));
    if (!lane->is_thread_selected)
        return;
    /* A tally has no time. */
    if (tally_is_in_total(kind) && !selection->has_span && !selection->phase &&
        selection_takes_stack(selection, SITE_TOTAL, &site, 1)) {
        tree_add_weight(tree, tree_child(tree, TREE_ROOT, site), column, amount);
        lane->thread_totals.amounts.value[column] += amount;
        if (wall_share) {
            tree_add_weight(tree, tree_child(tree, TREE_ROOT, site), wall_share, amount);
            lane->thread_totals.amounts.value[wall_share] += amount;
        }
        loader->quality.scaled.value[column] += kind == TALLY_ESTIMATED ? amount : 0;
    }
    lane->paused.value[column] += kind == TALLY_PAUSED ? amount : 0;
    loader->quality.lost_records += kind == TALLY_LOST_RECORDS ? amount : 0;
    loader->quality.in_step.value[column] += kind == TALLY_IN_STEP ? amount : 0;
    loader->quality.throttles += kind == TALLY_THROTTLES ? amount : 0;
}

static uint64_t weigh(struct loader *loader, const struct process *process,
                      const struct sample *sample, uint32_t column)
{
    if (process->run->manifest->metrics[sample->metric].is_time)
        return run_summary_without_stolen(&process->run->summary, sample->weight);
    if (!(sample->flags & SAMPLE_MULTIPLEXED) || !sample->time_running)
        return sample->weight;
    const uint64_t weight = sample_scaled_weight(sample);
    loader->quality.counted.value[column] += sample->weight;
    loader->quality.scaled.value[column] += weight;
    return weight;
}

static const char *phase_at(const GArray *phases, uint64_t time)
{
    const guint begun = phases->len ? remarks_up_to(phases, time) : 0;
    const char *label = begun ? g_array_index(phases, struct remark, begun - 1).text : "";
    return *label ? label : NULL;
}

/* Returns the new number of the lane's sites. */
static uint32_t apply_rule(struct loader *loader, struct lane *lane,
                           const struct language_rule *rule, uint32_t count, enum awaited awaited)
{
    const struct catalog *catalog = loader->profile->catalog;
    const struct sample *sample = &lane->reader.sample;
    const enum language language = rule->language;
    if (!lane->task->image->stream->language_facts[language])
        return count;
    if (!loader->language_states[language])
        loader->language_states[language] = rule->begin();
    const bool is_dropped = loader->options->mode == VIEW_MACHINE && !rule->edits_machine_view;
    struct rewriting rewriting = {
        .image = lane->task->image,
        .sample = sample,
        .thread_name = lane->reader.thread_name,
        .said = description_in(sample, language),
        .depth = lane->reader.depth,
        .mode = loader->options->mode,
        .resolver = &loader->resolver,
        .sites = is_dropped
                     ? memcpy(loader->dropped_sites, lane->sites, count * sizeof *lane->sites)
                     : lane->sites,
        .count = count,
        .status = lane->status,
        .is_blocked = catalog->columns[lane->column].meaning == MEANS_WALL,
        .awaited = awaited};
    rule->rewrite(loader->language_states[language], &rewriting);
    lane->purpose = rewriting.purpose ? rewriting.purpose : lane->purpose;
    const enum meaning meaning = catalog->columns[lane->column].meaning;
    const bool is_cpu_time = meaning == MEANS_USER_TIME || meaning == MEANS_SYSTEM_TIME;
    for (uint32_t left = is_cpu_time ? rewriting.time_kinds : 0; left; left &= left - 1)
        lane->time_kind_columns |= 1U << catalog->time_kind_columns[language][__builtin_ctz(left)];
    lane->time_kind_columns &= ~(1U << COLUMN_SAMPLES);
    lane->status = is_dropped ? lane->status : rewriting.status;
    return is_dropped ? count : rewriting.count;
}

/* A folded library takes in the kernel's work for it, whose sites start at `kernel`. Returns the
 * new number of sites. */
static uint32_t fold_libraries(struct loader *loader, uint32_t *sites, uint32_t count,
                               uint32_t kernel)
{
    const struct load_object *caller = NULL;
    uint32_t kept = 0;
    pthread_mutex_lock(loader->mutex);
    for (uint32_t i = 0; i < count; i++) {
        const struct load_object *object = site_at(&loader->profile->sites, sites[i])->object;
        if (i == kernel && caller && caller->folding)
            break;
        if (!caller || !caller->folding || object != caller)
            sites[kept++] = sites[i];
        caller = object;
    }
    pthread_mutex_unlock(loader->mutex);
    return kept;
}

static bool has_guess(const struct block_reader *reader)
{
    if ((reader->sample.flags & SAMPLE_WALK_MASK) == WALK_WHOLE)
        return false;
    for (uint32_t i = 0; i < reader->depth; i++)
        if (reader->frames[i] == GUESS_MARK)
            return true;
    return false;
}

/* A stack that ends early is better than a false one. Returns the new number of sites. */
static uint32_t drop_guessed_callers(uint32_t *sites, uint32_t count)
{
    for (uint32_t i = count; i-- > 0;) {
        if (sites[i] == SITE_GUESSED_CALLER) {
            memmove(sites, sites + i, (count - i) * sizeof *sites);
            return count - i;
        }
    }
    return count;
}

static uint64_t elapsed_at(const struct image *image, uint64_t time)
{
    return excess(time, image->process->run->start_time);
}

static uint32_t root_site(enum walk_status status)
{
    return status <= WALK_GUESSED  ? SITE_TOTAL
           : status == WALK_FAILED ? SITE_UNWIND_FAILED
                                   : SITE_TRUNCATED;
}

static bool is_selected(const struct selection *selection, const struct lane *lane, uint32_t count)
{
    const struct image *image = lane->task->image;
    const uint64_t time = lane->reader.sample.time, elapsed = elapsed_at(image, time);
    const char *phase = selection->phase ? phase_at(image->stream->phases, time) : NULL;
    return lane->is_thread_selected &&
           (!selection->has_span ||
            (lane->lasts ? lasting_selected_length(image, &lane->reader.sample, selection) > 0
                         : elapsed >= selection->from && elapsed < selection->until)) &&
           (!selection->phase || strcmp(selection->phase, phase ? phase : "") == 0) &&
           (!selection->marks ||
            selection_takes_stack(selection, root_site(lane->status), lane->sites, count));
}

static uint32_t root_for(struct tree *tree, enum walk_status status)
{
    return root_site(status) == SITE_TOTAL ? TREE_ROOT
                                           : tree_child(tree, TREE_ROOT, root_site(status));
}

/* Of a sample of wall. A language knows better why it waits than the `native` frames do. */
static enum thread_state state_of(const struct lane *lane, uint64_t detail,
                                  enum wait_purpose native)
{
    return wall_detail_kind(detail) == AWAITS_CPU ? STATE_QUEUED
           : wait_is_idle(lane->standing, detail, lane->purpose ? lane->purpose : native)
               ? STATE_IDLE
               : STATE_BLOCKED;
}

/* Returns the new number of the lane's sites. */
static uint32_t put_under_idle(struct lane *lane, uint32_t count)
{
    count = MIN(count, MAX_SHOWN_DEPTH - 1);
    memmove(lane->sites + 1, lane->sites, count * sizeof *lane->sites);
    lane->sites[0] = SITE_IDLE;
    return count + 1;
}

/* Puts them after the lane's `count` sites, and returns their number. The kernel's samples know
 * only machine code, so they cannot tell apart the stacks that a language has described. */
static uint32_t add_kernel_sites(struct loader *loader, struct lane *lane, uint32_t count)
{
    const struct load_options *options = loader->options;
    const struct sample *sample = &lane->reader.sample;
    if (!options->shows_kernel || lane->sites[0] == SITE_OVERHEAD ||
        count + MAX_KERNEL_DEPTH > MAX_SHOWN_DEPTH ||
        (options->mode != VIEW_MACHINE && sample->language && sample->language_depth))
        return 0;
    return kernel_sites_resolve(&loader->kernel_sites, &loader->resolver, options->shows_kernel,
                                lane->task->image, sample, lane->sites + count);
}

/* The way from the part of its stack that the previous sample shared. Rules, foldings, marks,
 * guesses and the cause of system time need all of it. */
static struct descent plan_descent(struct loader *loader, struct lane *lane)
{
    struct tree *tree = loader->profile->tree;
    const struct block_reader *reader = &lane->reader;
    const struct image *image = lane->task->image;
    const struct stack_top top = lane->top = resolve_top(&loader->resolver, image, reader);
    const bool has_rules = image->has_languages;
    lane->status = reader->sample.flags & SAMPLE_WALK_MASK;
    const bool is_wall = loader->profile->catalog->columns[lane->column].meaning == MEANS_WALL;
    lane->time_kind_columns =
        (1U << wall_column_for(image->process, lane->column)) & ~(1U << COLUMN_SAMPLES);
    lane->purpose = PURPOSE_UNKNOWN;
    lane->lasts = loader->lasting_columns >> lane->column & 1;
    const struct selection *selection = loader->options->selection;
    const bool has_foldings = loader->profile->catalog->has_foldings;
    const bool drops_guesses = loader->options->mode == VIEW_USER && has_guess(reader);
    const bool has_cause =
        loader->options->mode != VIEW_MACHINE &&
        loader->profile->catalog->columns[lane->column].meaning == MEANS_SYSTEM_TIME;
    const uint32_t kept = !has_rules && !has_cause && !is_wall && !has_foldings && !drops_guesses &&
                                  !selection->marks && root_for(tree, lane->status) == lane->path[0]
                              ? MIN(MIN(reader->kept, lane->path_depth), top.callers)
                              : 0;
    uint32_t count = top.callers - kept;
    resolve_callers(&loader->resolver, image, reader->frames + kept, count, reader->sample.time,
                    lane->sites);
    if (top.link)
        lane->sites[count++] = top.link;
    lane->sites[count++] = top.leaf;
    const uint64_t detail = lane->is_measured
                                ? measured_place_of(&lane->standing->measured, reader).detail
                                : reader->sample.subject_detail;
    const uint32_t cause = has_cause ? kernel_cause(&loader->resolver, lane->sites, count)
                           : is_wall
                               ? wall_cause(&loader->resolver, detail, top.leaf, lane->is_measured)
                               : SITE_TOTAL;
    const enum wait_purpose purpose =
        is_wall ? purpose_in(&loader->resolver, lane->sites, count) : PURPOSE_UNKNOWN;
    if (has_rules && (reader->depth || !is_wall)) {
        FOR_FEATURES_WITH(rule, feature) {
            count = apply_rule(loader, lane, feature->rule, count, wall_detail_kind(detail));
        }
    }
    if (loader->options->mode == VIEW_USER && (drops_guesses || has_rules))
        count = drop_guessed_callers(lane->sites, count);
    lane->state = is_wall ? state_of(lane, detail, purpose) : STATE_RUNNING;
    lane->time_kind_columns |= lane->state == STATE_BLOCKED
                                   ? 1U << loader->profile->catalog->column_of[MEANS_WALL_BLOCKED]
                                   : 0;
    count = lane->state == STATE_QUEUED ? 0
            : lane->state == STATE_IDLE ? put_under_idle(lane, count)
                                        : count;
    const uint32_t user_depth = count;
    if (cause && (!count || lane->sites[0] != SITE_OVERHEAD) && count < MAX_SHOWN_DEPTH)
        lane->sites[count++] = cause;
    const uint32_t kernel_depth = add_kernel_sites(loader, lane, count);
    lane->has_kernel_sites = kernel_depth;
    count += kernel_depth;
    const bool is_taken = is_selected(selection, lane, count);
    if (has_foldings)
        count = fold_libraries(loader, lane->sites, count, user_depth);
    if (lane->state != STATE_QUEUED && selection_lacks_own_code(selection, lane->sites, count) &&
        count < MAX_SHOWN_DEPTH)
        lane->sites[count++] = SITE_OTHER_CODE;
    if (!is_taken || loader->options->skips_stacks)
        count = 0;
    lane->path[0] = root_for(tree, lane->status);
    lane->path_depth = is_taken && !drops_guesses && !is_wall ? top.callers : kept;
    lane->leaf = is_taken ? lane->path + kept + count : NULL;
    return (struct descent){lane->path + kept, lane->sites, count};
}

static void add_amount(struct loader *loader, struct lane *lane, uint32_t column, uint64_t amount)
{
    column += lane->task->image->process->first_column;
    tree_add_weight(loader->profile->tree, *lane->leaf, column, amount);
    lane->thread_totals.amounts.value[column] += amount;
    lane->phase_amounts.value[column] += amount;
    loader->quality.samples.value[column] += lane->reader.count;
}

static void keep_unfinished(struct loader *loader, struct lane *lane, uint64_t weight,
                            uint64_t count)
{
    const struct sample *sample = &lane->reader.sample;
    const uint32_t counter = unfinished_count_column(loader->profile->catalog, lane->column);
    const struct unfinished_sample kept = {
        lane->task->image, lane->thread_totals.key, sample->time, weight,      count,
        sample->subject,   sample->subject_detail,  *lane->leaf,  lane->column};
    if (counter)
        add_amount(loader, lane, counter, count);
    pthread_mutex_lock(loader->mutex);
    g_array_append_val(loader->profile->unfinished, kept);
    pthread_mutex_unlock(loader->mutex);
}

static void count_wait(struct loader *loader, struct lane *lane, uint64_t weight)
{
    const struct waiter waiter = {lane->thread_totals.process, lane->thread_totals.key,
                                  *lane->leaf};
    lane->thread_totals.states.time[lane->state] += weight;
    if (lane->state != STATE_BLOCKED || !weight)
        return;
    pthread_mutex_lock(loader->mutex);
    if (!g_hash_table_contains(loader->profile->waiters, &waiter))
        g_hash_table_add(loader->profile->waiters, g_memdup2(&waiter, sizeof waiter));
    pthread_mutex_unlock(loader->mutex);
}

static void count_sample(struct loader *loader, struct lane *lane)
{
    const uint64_t count =
        lane->reader.sample.flags & SAMPLE_IS_FURTHER || lane->is_measured ? 0 : lane->reader.count;
    if (!lane->leaf) {
        loader->quality.unselected_samples += count;
        return;
    }
    const struct sample *sample = &lane->reader.sample;
    const struct image *image = lane->task->image;
    const uint32_t column = lane->column;
    uint64_t weight =
        lane->lasts ? lasting_selected_length(image, sample, loader->options->selection)
                    : weigh(loader, image->process, sample, image->process->first_column + column);
    if (lane->is_measured)
        weight = (uint64_t)((double)weight *
                            measured_place_of(&lane->standing->measured, &lane->reader).share);
    if (lane->state != STATE_RUNNING)
        count_wait(loader, lane, weight);
    const char *phase = phase_at(image->stream->phases, sample->time);
    if (phase != lane->phase)
        flush_phase(loader, lane);
    lane->phase = phase;
    if (count)
        add_amount(loader, lane, COLUMN_SAMPLES, count);
    add_amount(loader, lane, column, weight);
    const enum meaning meaning = loader->profile->catalog->columns[column].meaning;
    if (meaning == MEANS_USER_TIME || meaning == MEANS_SYSTEM_TIME || meaning == MEANS_CYCLES)
        glimpses_offer(&loader->glimpses, elapsed_at(image, sample->time), image->process,
                       lane->thread_totals.tid, *lane->leaf);
    if (meaning == MEANS_SYSTEM_TIME && loader->options->shows_kernel &&
        image_has_kernel_stacks(image))
        *(lane->has_kernel_sites ? &loader->quality.with_kernel
                                 : &loader->quality.without_kernel) += weight;
    if (sample->flags & SAMPLE_HAS_LEAPS)
        leap_counts_add(loader->leaps, lane->top.leaf, sample->leaps);
    const struct metric_traits *traits = loader->profile->catalog->columns[column].traits;
    if (traits && traits->is_uneven && lane->reader.count)
        loader->quality.squares.value[image->process->first_column + column] +=
            weight * (weight / lane->reader.count);
    const bool is_unfinished =
        lane->lasts && sample->flags & SAMPLE_IS_UNFINISHED && !lane->is_measured;
    if (is_unfinished)
        keep_unfinished(loader, lane, weight, count);
    for (uint32_t left = lane->time_kind_columns; left; left &= left - 1)
        add_amount(loader, lane, (uint32_t)__builtin_ctz(left), weight);
    loader->quality.walks[lane->status] += count;
    loader->quality.unchecked_stacks +=
        sample->flags & SAMPLE_IS_UNCHECKED && lane->status == WALK_WHOLE ? count : 0;
    loader->quality.outcomes[lane->top.outcome] += count;
    loader->quality.branches += count ? sample->branch_count : 0;
    if (lane->top.link == SITE_UNCERTAIN_CALLER) {
        loader->quality.uncertain_callers += count;
        loader->quality.unproven_by_skid +=
            lane->status == WALK_WHOLE && !(sample->flags & SAMPLE_IS_UNCHECKED) ? count : 0;
    }
    if (loader->options->observe)
        loader->options->observe(
            &(struct observed_sample){
                image, sample, elapsed_at(image, sample->time), phase, column, weight,
                lane->top.outcome, &lane->thread_totals, *lane->leaf, lane->time_kind_columns,
                count,
                lane->lasts ? lasting_selected_end(image, sample, loader->options->selection) : 0,
                is_unfinished ? unfinished_count_column(loader->profile->catalog, column) : 0,
                lane->reader.depth ? lane->reader.frames[lane->reader.depth - 1] - 1 : 0,
                lane->state},
            loader->options->context);
}

/* Takes the records up to the next sample. False at the block's end, or if it makes no sense. */
static bool find_sample(struct loader *loader, struct lane *lane)
{
    struct block_reader *reader = &lane->reader;
    const struct process *process = lane->task->image->process;
    lane->is_measured = lane->owes_wall;
    lane->owes_wall = false;
    if (lane->is_measured) {
        lane->column = process->catalog->column_of[MEANS_WALL];
        return true;
    }
    enum record_type type;
    while ((type = derivation_next(&lane->derivation, reader))) {
        if (type == RECORD_THREAD) {
            take_thread(loader, lane);
            continue;
        }
        lane->column =
            lane->task->image
                ->column_of[type == RECORD_SAMPLE ? reader->sample.metric : reader->tally_metric];
        if (lane->column == COLUMN_SAMPLES || !lane->thread_totals.process)
            break;
        if (type == RECORD_SAMPLE) {
            lane->owes_wall = wall_takes_waits_of(process, lane->column);
            return true;
        }
        take_tally(loader, lane, process->first_column + lane->column);
    }
    loader->quality.damaged_blocks += type || reader->is_malformed;
    flush_thread(loader, lane);
    flush_phase(loader, lane);
    return false;
}

static bool start_lane(struct loader *loader, struct lane *lane, const struct block_task *task)
{
    if (loader->open_file != task->file) {
        close_descriptor(&loader->fd);
        loader->fd = open_regular(task->file, NULL);
        loader->open_file = task->file;
    }
    lane->task = task;
    lane->buffer = lane->buffer ? lane->buffer : g_byte_array_new();
    struct cursor records;
    struct block_place place = task->place;
    place.is_trusted |= loader->options->skips_amounts;
    const bool is_sound = stream_read_block(loader->fd, place, lane->buffer, &records);
    if (is_sound)
        block_reader_start(&lane->reader, records, task->image->process->experiment->tree,
                           task->image->stream->bases);
    loader->quality.damaged_blocks += !is_sound;
    g_clear_pointer(&lane->derivation.state, g_free);
    /* Derived metrics have no sites or threads of their own. */
    if (!loader->options->skips_stacks && task->file == task->image->stream->file)
        loader->quality.damaged_blocks +=
            derivation_start(&lane->derivation, task->image, task->place);
    if (loader->options->shows_kernel)
        lane->derivation.kernel = kernel_join_for(task->image);
    return is_sound;
}

/* Most samples of a busy wrapper repeat the stack of the one before. */
static void find_sites(struct loader *loader, struct lane *lane)
{
    const struct block_reader *reader = &lane->reader;
    while (find_sample(loader, lane))
        if (!(reader->sample.flags & SAMPLE_HAS_SUBJECT) || reader->kept < reader->depth ||
            reader->sample.language ||
            lane->column == loader->profile->catalog->column_of[MEANS_WALL])
            plan_descent(loader, lane);
}

void loader_take(struct loader *loader, const struct block_task *tasks, size_t count)
{
    struct tree *tree = loader->profile->tree;
    struct lane *lanes[LOADER_LANES];
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        lanes[open] = &loader->lanes[open];
        open += start_lane(loader, lanes[open], &tasks[i]);
    }
    tree_join(tree);
    while (open && loader->options->skips_amounts)
        find_sites(loader, lanes[--open]);
    while (open) {
        struct descent descents[LOADER_LANES];
        for (size_t i = 0; i < open;) {
            if (find_sample(loader, lanes[i])) {
                descents[i] = plan_descent(loader, lanes[i]);
                i++;
            } else {
                lanes[i] = lanes[--open];
            }
        }
        tree_descend(tree, descents, open);
        for (size_t i = 0; i < open; i++)
            count_sample(loader, lanes[i]);
    }
    tree_part(tree);
}
