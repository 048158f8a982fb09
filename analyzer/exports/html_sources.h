/* The source text that a page carries: the lines around those that were sampled, and those of its
 * machine code, of the heaviest files, up to a fixed size. */
#pragma once

#include "analyzer/analysis/disclosure.h"
#include "analyzer/reports/grouping.h"

#define NO_FILE UINT32_MAX

typedef struct page_sources page_sources;

/* Starts with the lines of `places`. Appends to `file_numbers` a uint32_t for each of them: its
 * file's number, or NO_FILE. */
struct page_sources *page_sources_new(const struct grouping *places, const struct order *order,
                                      GArray *file_numbers);
void page_sources_free(struct page_sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page_sources, page_sources_free)

/* Asks for one more line. Returns its file's number, or NO_FILE. */
uint32_t page_sources_quote(struct page_sources *sources, const struct load_object *object,
                            struct source_place place);

/* A list of SourceFile by number, as page/profile.js describes it. It obeys `disclosure`, and
 * counts there the files that it quotes. */
json_t *page_sources_describe(const struct page_sources *sources,
                              const struct disclosure *disclosure);
