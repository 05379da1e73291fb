/* Files of our own, as opposed to those of the machine being watched. */
#pragma once

#include <sys/types.h>

#include "lib/util/buffer.h"

int write_fully(int fd, const void *data, size_t size);

/* Readers, and a machine that crashes, see either the old contents or the new. */
int replace_file(const char *path, const void *data, size_t size, mode_t mode);
/* Removes what a replace_file() that was killed left behind. Only for the sole writer of `path`. */
void remove_unfinished(const char *path);

/* Replaces the buffer's contents with a file that a user named. -EFBIG past `limit` bytes. */
int read_file(const char *path, struct buffer *contents, size_t limit);
