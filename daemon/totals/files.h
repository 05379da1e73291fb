/*
 * The totals in the state directory. They are written after every poll, so there is no rename and no fsync: two files
 * take turns, and the later of those that are whole counts. The page cache outlives a killed process, and after a
 * crash of the machine the totals are of no use. All but totals_files_init() may block on the disk.
 */
#pragma once

#include "lib/sysfs/host.h"

#define TOTALS_FILES 2
#define MAX_TOTALS_FILE_SIZE ((size_t)64 << 20)

struct totals_files {
    const char *directory; /* NULL: nothing is kept */
    uint64_t boot;         /* a hash of the boot's id */
    int lock, fds[TOTALS_FILES];
    size_t sizes[TOTALS_FILES];
    uint64_t sequence;      /* of the latest whole file, whose number is this modulo TOTALS_FILES */
    uint64_t saved_changes; /* totals_changes() as of the last save; before the first, a value that it never has */
};

/* Nothing is kept for a recording that does not name its boot. `directory` may be NULL, and must outlive the files. */
void totals_files_init(struct totals_files *files, const char *directory, const struct host *host);
void totals_files_done(struct totals_files *files);

/*
 * Reads this boot's totals for totals_decode(); having none is no error. -EBADMSG if they are damaged, and
 * -EPROTONOSUPPORT if they are of another version.
 */
int totals_files_read(struct totals_files *files, struct buffer *ret);

/* Takes the right to write, or returns -EWOULDBLOCK while another process has it. */
int totals_files_lock(struct totals_files *files);
/* Takes that right if need be. */
int totals_files_save(struct totals_files *files);

void totals_files_warn_of_load(const struct totals_files *files, int error);
void totals_files_warn_of_save(const struct totals_files *files, int error);
