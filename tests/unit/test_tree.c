/* The shared tree and its metrics against a naive model that keeps every sample's whole stack. */
#include "analyzer/metrics/measure.h"
#include "analyzer/metrics/paths.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SITES = 40, FUNCTIONS = 12, DEEPEST = 24, WIDTH = 2, THREADS = 4, MOST_INLINED = 3 };

struct model_sample {
    uint32_t sites[DEEPEST], depth, node;
    uint64_t weight;
};

struct model {
    struct model_sample *samples;
    uint32_t count;
    struct function functions[FUNCTIONS];
    struct frames_of_site of_site[SITES];
    struct view view;
    struct profile profile;
};

struct inserter {
    struct model *model;
    uint32_t first;
    pthread_t thread;
};

static uint32_t below(GRand *random, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (int32_t)limit);
}

/* Few functions, so that direct and mutual recursion abound; sites have up to three frames. */
static void invent_view(struct model *model, GRand *random)
{
    model->view = (struct view){.functions = g_ptr_array_new(),
                                .frames = g_array_new(false, false, sizeof(struct frame)),
                                .of_site = model->of_site};
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        model->functions[i].number = i;
        g_ptr_array_add(model->view.functions, &model->functions[i]);
    }
    for (uint32_t site = 0; site < SITES; site++) {
        model->of_site[site] = (struct frames_of_site){model->view.frames->len,
                                                       site ? below(random, MOST_INLINED + 1) : 1};
        for (uint32_t i = 0; i < model->of_site[site].count; i++) {
            const struct frame frame = {
                .function = &model->functions[site ? 1 + below(random, FUNCTIONS - 1) : 0]};
            g_array_append_val(model->view.frames, frame);
        }
    }
}

/* Every thread interns every stack, to race on the same nodes, and weighs its own share. Each takes
 * another number of them at once. */
static void *insert(void *argument)
{
    const struct inserter *inserter = argument;
    struct model *model = inserter->model;
    struct tree *tree = model->profile.tree;
    tree_join(tree);
    for (uint32_t first = 0, count; first < model->count; first += count) {
        uint32_t nodes[THREADS * THREADS][DEEPEST + 1] = {{TREE_ROOT}};
        struct descent descents[THREADS * THREADS];
        struct model_sample *samples = &model->samples[first];
        count = MIN(1 + inserter->first * THREADS, model->count - first);
        for (uint32_t i = 0; i < count; i++)
            descents[i] = (struct descent){nodes[i], samples[i].sites, samples[i].depth};
        tree_descend(tree, descents, count);
        for (uint32_t i = 0; i < count; i++) {
            if ((first + i) % THREADS != inserter->first)
                continue;
            samples[i].node = nodes[i][samples[i].depth];
            tree_add_weight(tree, samples[i].node, 0, 1);
            tree_add_weight(tree, samples[i].node, 1, samples[i].weight);
        }
    }
    tree_part(tree);
    return NULL;
}

static void build(struct model *model, uint32_t seed, uint32_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    *model = (struct model){.samples = g_new0(struct model_sample, count), .count = count};
    invent_view(model, random);
    for (uint32_t i = 0; i < count; i++) {
        struct model_sample *sample = &model->samples[i];
        *sample = model->samples[below(random, i + 1)];
        const uint32_t kept = below(random, sample->depth + 1);
        sample->depth = MAX(kept + below(random, DEEPEST - kept + 1), 1);
        for (uint32_t level = kept; level < sample->depth; level++)
            sample->sites[level] = 1 + below(random, SITES - 1);
        sample->weight = g_rand_int(random);
    }
    model->profile.tree = tree_new(WIDTH);
    struct inserter inserters[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        inserters[i] = (struct inserter){.model = model, .first = i};
        assert_int_equal(pthread_create(&inserters[i].thread, NULL, insert, &inserters[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++)
        pthread_join(inserters[i].thread, NULL);
    model->profile.jobs = THREADS;
}

static void destroy(struct model *model)
{
    tree_free(model->profile.tree);
    g_ptr_array_unref(model->view.functions);
    g_array_unref(model->view.frames);
    g_free(model->samples);
}

static void check_nodes(const struct model *model)
{
    const struct tree *tree = model->profile.tree;
    g_autoptr(GHashTable) prefixes =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    uint64_t deepest = 0;
    for (uint32_t i = 0; i < model->count; i++) {
        const struct model_sample *sample = &model->samples[i];
        uint32_t node = sample->node;
        for (uint32_t level = sample->depth; level--; node = tree_node(tree, node).parent) {
            assert_int_equal(tree_node(tree, node).site, sample->sites[level]);
            g_hash_table_add(
                prefixes, g_bytes_new_static(sample->sites, (level + 1) * sizeof *sample->sites));
        }
        assert_int_equal(node, TREE_ROOT);
        deepest = MAX(deepest, sample->depth);
    }
    const struct tree_statistics statistics = tree_statistics(tree);
    assert_int_equal(statistics.nodes, g_hash_table_size(prefixes) + 1);
    assert_int_equal(statistics.depth, deepest);
}

struct expected {
    uint64_t exclusive[FUNCTIONS], inclusive[FUNCTIONS];
    uint64_t to_caller[FUNCTIONS][FUNCTIONS],
        to_callee[FUNCTIONS][FUNCTIONS]; /* [caller][callee] */
};

static uint32_t functions_on(const struct model *model, const struct model_sample *sample,
                             uint32_t *stack)
{
    uint32_t depth = 0;
    stack[depth++] = 0;
    for (uint32_t level = 0; level < sample->depth; level++) {
        const struct frames_of_site frames = model->of_site[sample->sites[level]];
        for (uint32_t i = 0; i < frames.count; i++)
            stack[depth++] = view_frame(&model->view, frames.first + i)->function->number;
    }
    return depth;
}

static void expect(const struct model *model, struct expected *expected)
{
    for (uint32_t i = 0; i < model->count; i++) {
        uint32_t stack[1 + DEEPEST * MOST_INLINED];
        const uint32_t depth = functions_on(model, &model->samples[i], stack);
        const uint64_t weight = model->samples[i].weight;
        bool is_seen[FUNCTIONS] = {false};
        expected->exclusive[stack[depth - 1]] += weight;
        for (uint32_t at = depth; at--; is_seen[stack[at]] = true) {
            if (is_seen[stack[at]])
                continue;
            expected->inclusive[stack[at]] += weight;
            if (at)
                expected->to_caller[stack[at - 1]][stack[at]] += weight;
            if (at + 1 < depth)
                expected->to_callee[stack[at]][stack[at + 1]] += weight;
        }
    }
}

static void check_metrics(const struct model *model)
{
    struct expected expected = {0};
    expect(model, &expected);
    g_autofree uint64_t *values = measure_groups(&model->profile, &model->view, NULL, FUNCTIONS);
    struct tree *calls = measure_calls(&model->profile, &model->view);
    tree_join(calls);
    for (uint32_t caller = 0; caller < FUNCTIONS; caller++) {
        assert_int_equal(values[caller * 2 * WIDTH + 1], expected.exclusive[caller]);
        assert_int_equal(values[caller * 2 * WIDTH + WIDTH + 1], expected.inclusive[caller]);
        for (uint32_t callee = 0; callee < FUNCTIONS; callee++) {
            const uint64_t *call = tree_weights(
                calls, tree_child(calls, tree_child(calls, TREE_ROOT, caller), callee));
            assert_int_equal(call[1], expected.to_caller[caller][callee]);
            assert_int_equal(call[WIDTH + 1], expected.to_callee[caller][callee]);
        }
    }
    assert_int_equal(values[WIDTH], model->count);
    tree_part(calls);
    tree_free(calls);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void copy_paths(struct paths *source, struct path *path, struct tree *copy, uint32_t node)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    paths_unfold(source, path, children);
    assert_int_equal(tree_weights(copy, node)[WIDTH], 0);
    add_values(tree_weights(copy, node), path->values, 2 * WIDTH);
    for (guint i = 0; i < children->len; i++) {
        struct path *child = children->pdata[i];
        copy_paths(source, child, copy, tree_child(copy, node, child->function->number));
    }
    path_free(path);
}

/* Taking each sample's weight back off its path must leave nothing anywhere. */
static void check_paths(const struct model *model, enum direction direction)
{
    struct tree *paths = tree_new(2 * WIDTH);
    struct paths *source = paths_new(&model->profile, &model->view, direction);
    tree_join(paths);
    copy_paths(source, paths_root(source), paths, TREE_ROOT);
    paths_free(source);
    for (uint32_t i = 0; i < model->count; i++) {
        uint32_t stack[1 + DEEPEST * MOST_INLINED], node = TREE_ROOT;
        const uint32_t depth = functions_on(model, &model->samples[i], stack);
        for (uint32_t at = 0; at < depth; at++) {
            node = at ? tree_child(paths, node, stack[direction == FROM_THE_ROOT ? at : depth - at])
                      : node;
            tree_weights(paths, node)[WIDTH + 1] -= model->samples[i].weight;
        }
        tree_weights(paths, node)[1] -= model->samples[i].weight;
    }
    tree_part(paths);
    for (uint32_t node = 0; node < paths->count; node++)
        assert_int_equal(tree_weights(paths, node)[1] | tree_weights(paths, node)[WIDTH + 1], 0);
    tree_free(paths);
}

static void random_profiles_match_the_model(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 24; seed++) {
        const bool is_large = seed % 8 == 0;
        struct model model;
        build(&model, seed, is_large ? 12000 : 1 + seed * seed);
        assert_true(!is_large || model.profile.tree->count > 3 * TREE_CHUNK_NODES);
        tree_seal(model.profile.tree);
        check_nodes(&model);
        check_metrics(&model);
        check_paths(&model, FROM_THE_ROOT);
        check_paths(&model, FROM_THE_LEAVES);
        destroy(&model);
    }
}

static void extreme_shapes_need_no_recursion(void **state)
{
    (void)state;
    enum { COUNT = 300000 };
    struct model model;
    build(&model, 1, 1);
    struct tree *tree = model.profile.tree;
    const uint32_t parent = model.samples[0].node;
    uint32_t deepest = parent;
    tree_join(tree);
    for (uint32_t i = 0; i < COUNT; i++)
        deepest = tree_child(tree, deepest, 1 + i % (SITES - 1));
    tree_add_weight(tree, deepest, 0, 1);
    for (uint32_t i = 0; i < 2 * COUNT; i++)
        tree_child(tree, deepest, i % COUNT);
    tree_part(tree);
    tree_seal(tree);
    g_autofree struct frames_of_site *of_site = g_new0(struct frames_of_site, COUNT);
    model.view.of_site = memcpy(of_site, model.of_site, sizeof model.of_site);
    g_autofree uint64_t *values = measure_groups(&model.profile, &model.view, NULL, FUNCTIONS);
    assert_int_equal(values[WIDTH], 2);
    const struct tree_statistics statistics = tree_statistics(tree);
    assert_int_equal(statistics.width, COUNT);
    assert_int_equal(statistics.depth, model.samples[0].depth + COUNT + 1);
    destroy(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_profiles_match_the_model),
                                       cmocka_unit_test(extreme_shapes_need_no_recursion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
