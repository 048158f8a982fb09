#include "common/copies/copy_evidence.h"

#include <glib.h>

enum {
    /* Of all walks, and of the failed ones: some fail for other reasons. */
    IGNORED_PART = 300,
    IGNORED_PART_OF_FAILED = 16,
    TELLING_PART = 16,
    FEWEST_TELLING = 4,
};

void evidence_note_walk(struct late_evidence *evidence, bool needed_later_registers)
{
    evidence->tried++;
    evidence->fitted_later += needed_later_registers;
}

void evidence_note_failure(struct late_evidence *evidence, uint32_t to_exit)
{
    evidence->tried++;
    evidence->failed++;
    evidence->failed_at[to_exit]++;
}

/* A failed walk shows that the thread got at least as far as its function's nearest exit. Real
 * paths are longer, so the lag is three times the farthest such exit, and starts high for want of
 * evidence. */
uint32_t evidence_lag(const struct late_evidence *evidence)
{
    const uint32_t ignored =
        evidence->tried / IGNORED_PART + evidence->failed / IGNORED_PART_OF_FAILED;
    uint32_t farthest = LONGEST_LAG, failed = 0;
    while (farthest && (failed += evidence->failed_at[farthest]) <= ignored)
        farthest--;
    return MAX(3 * farthest, LONGEST_LAG / (evidence->tried + 1));
}

bool evidence_shows_late_registers(const struct late_evidence *evidence)
{
    return evidence->fitted_later > FEWEST_TELLING + evidence->tried / TELLING_PART;
}
