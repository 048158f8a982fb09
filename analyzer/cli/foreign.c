#include "analyzer/cli/foreign.h"

#include <string.h>

static const struct {
    const char *names, *advice;
} foreign[] = {
    {" filters describe cpu_select sample_select sample_list cpu_list ",
     "filter with -thread_select, -process_select, -time, -phase_select, -focus and -ignore"},
    {" cprepend cappend crmfirst crmlast ", "use -csingle, or -focus with -calltree"},
    {" setpath addpath ", "use -pathmap OLD NEW"},
    {" sthresh dthresh scc dcc cc ", "-source and -disasm have no such settings"},
    {" statistics sample_detail ", "see -overview and -header"},
    {" seconds cpus gcevents ", "see -samples, or the timeline of -export html"},
    {" add_exp drop_exp open_exp experiment_ids ", "name the experiments on the command line"},
    {" dmetrics dsort cmetrics csort cmetric_list ", "use -metrics and -sort"},
    {" data_objects data_single data_layout memobj mobj_list mobj_define indxobj indxobj_list "
     "indxobj_define indx_metric_list ",
     "see -data, -threads and -processes"},
    {" heap heapstat ", "record with -H on, and see -allocs and -leaks"},
    {" ioactivity iodetail iocallstack iostat ", "record with -i on, and see -files"},
    {" deadlocks ddetail ", "record with -s on, and see -locks"},
    {" races rdetail ", "collect records nothing of the kind"},
    {" psummary lsummary ", "use -pcs or -lines"},
    {" object_select objects_default en_desc procstats ifreq mapfile ",
     "'analyzer --help' lists what there is"},
};

bool explain_foreign_command(const char *name, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1), *word = g_strconcat(" ", lower, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
        if (strstr(foreign[i].names, word))
            return !fail(error, FAILURE_USAGE, "-%s is a gprofng command that analyzer lacks; %s",
                         lower, foreign[i].advice);
    return false;
}
