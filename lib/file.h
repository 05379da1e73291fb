/* Writing files of our own. */
#pragma once

#include <sys/types.h>

#include "lib/base.h"

int write_fully(int fd, const void *data, size_t size);

/* Readers, and a machine that crashes, see either the old contents or the new. */
int replace_file(const char *path, const void *data, size_t size, mode_t mode);
