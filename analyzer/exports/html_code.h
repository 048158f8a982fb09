/* The machine code that a page carries: that of the heaviest symbols, up to a fixed number of
 * instructions. Of a long symbol it has only what is near the samples.
 *
 * The instructions of all symbols are numbered in a row. The page finds their values as it does a
 * line's, so each one that was sampled is a place of its own. */
#pragma once

#include "analyzer/exports/html_sources.h"

#define NO_INSTRUCTION UINT32_MAX

typedef struct page_code page_code;

/* It points into the view, which must have lines. */
struct page_code *page_code_new(const struct profile *profile, const struct view *view,
                                bool is_allowed /* else it has none */);
void page_code_free(struct page_code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(page_code, page_code_free)

/* NO_INSTRUCTION unless the frame is the innermost at an instruction that the page has. */
uint32_t page_code_instruction(const struct page_code *code, const struct frame *frame);

/* A list of Code, as page/profile.js describes it. Asks `sources` for the instructions' lines. */
json_t *page_code_describe(const struct page_code *code, enum name_style names,
                           struct page_sources *sources);
