/* Reads the records of a perf.data file or pipe, expands those that are compressed, and gives the
 * kernel's to a transcriber in order of time. What it cannot read, the recording then says. */
#pragma once

#include "analyzer/perfdata/recording.h"

struct data_reader *data_reader_new(struct recording *recording, struct transcriber *transcriber);

/* Reads `size` bytes from where `fd` stands, or up to its end for UINT64_MAX. `ends_rounds` unless
 * another file holds records of the same times. */
void data_reader_read(struct data_reader *reader, int fd, uint64_t size, bool ends_rounds);

/* Hands over the last records, and frees it. */
void data_reader_finish(struct data_reader *reader);
