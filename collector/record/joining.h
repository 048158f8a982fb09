/* Finds a rank's experiment: the one that another rank of its launch has made, or else a new one.
 * An experiment appears with its manifest and its launch's mark, so no rank sees half of one. */
#pragma once

#include "collector/plan/plan.h"
#include "collector/record/experiment.h"
#include "collector/record/launch.h"

/* Takes the place of experiment_create and description_write, and enters the launch. What it makes
 * is shared, and so is never undone. Call experiment_clear whatever the result. */
bool experiment_join(struct launch *joined, const struct options *asked, const struct plan *made,
                     struct experiment_folder *found, GError **error);

/* For the rank that closes the experiment: removes what is left of the one that it replaced. */
void experiment_forget_replaced(const struct launch *joined,
                                const struct experiment_folder *closed);
