/* -regions: the time of each parallel region, and its imbalance. */
#pragma once

#include "analyzer/analysis/command.h"

command_function report_regions;
