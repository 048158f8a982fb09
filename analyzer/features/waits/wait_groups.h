/* Joins the locks or pipes that many workers each have one of, so that text shows them as one row.
 *
 * Such subjects have no name of their own, and are of one pool. They are waited for at the same
 * stack, and no thread waits for two of them: several locks that the same threads fight over are
 * each a finding of their own. */
#pragma once

#include "analyzer/features/waits/wait_tally.h"

/* Fewer equal waits than this keep their own rows. */
enum { SMALLEST_GROUP = 3 };

/* The loaded tally's struct wait_subject, with one more in place of each group. The tally owns them
 * all, and the caller the array. */
GPtrArray *wait_groups_of(struct wait_tally *tally);
