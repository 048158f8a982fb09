#include "collector/record/rights.h"

#include "collector/record/process.h"
#include "common/store/readers.h"

bool rights_note(const struct live_run *recorded, pid_t tid)
{
    if (!recorded->asked->outside && !recorded->asked->pid)
        return true;
    const bool shares_files = process_shares_our_files(tid);
    struct process_rights rights;
    if (!process_read_rights(tid, &rights))
        return false;
    return (shares_files && rights.are_ours) ||
           readers_add(recorded->experiment_path, shares_files ? rights.user : READER_ELSEWHERE);
}
