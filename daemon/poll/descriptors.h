/* How many files the daemon may keep open. */
#pragma once

#include "lib/sysfs/host.h"

size_t kept_file_budget(uint64_t descriptor_limit, size_t page_size);

/* Call before the first thread starts. Commands that poll once keep none. */
void make_room_for_kept_files(const struct host *host);
