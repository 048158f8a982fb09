/* -regions: the time of each parallel region, and its imbalance. */
#pragma once

#include "analyzer/analysis/command.h"

checked_report report_regions;
extern const struct gatherer regions_gatherer;
