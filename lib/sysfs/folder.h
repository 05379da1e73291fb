/*
 * A sysfs folder that is read on every poll. Its files stay open, which saves the path walk and pins no module; a
 * number is read at most once per poll, whoever asks; and a file whose read fails is left alone for a while. One thread
 * uses a folder at a time.
 */
#pragma once

#include "lib/sysfs/tree.h"
#include "lib/util/backoff.h"

struct folder_entry {
    const char *name;
    char *path;
    int fd;
    struct backoff backoff;
    uint64_t number_round, number;
    int number_error;
    uint32_t successor; /* the entry that was asked for after this one last time */
};

struct folder {
    const struct tree *tree;
    const struct rounds *rounds;
    struct folder *parent;
    char *path;
    const char *name;

    struct folder_entry *entries; /* sorted by strcmp; valid after folder_update() */
    size_t count;
    uint64_t generation; /* rises with each new listing */

    int fd, error;
    uint32_t last_asked;
    uint64_t checked_round, parent_generation;
    struct timespec changed;
    bool settled;
};

/* How many descriptors all folders together may keep. Past that, files are opened for each read. */
void folder_set_descriptor_budget(size_t count);

/* Neither touches the file system. A folder must not move while it has children. */
int folder_init(struct folder *folder, const struct tree *tree, const struct rounds *rounds, const char *path);
int folder_init_child(struct folder *folder, struct folder *parent, const char *name);
void folder_done(struct folder *folder);

/* Brings the listing up to date, once per poll. -ENOENT while the folder is missing. */
int folder_update(struct folder *folder);

bool folder_has(struct folder *folder, const char *name);
int folder_read(struct folder *folder, const char *name, char value[static VALUE_SIZE]);
/* -EOPNOTSUPP for the "N/A (no PMA)" of old kernels. */
int folder_read_u64(struct folder *folder, const char *name, uint64_t *ret);
/* The same for an entry of the present generation. */
int folder_entry_read_u64(struct folder *folder, struct folder_entry *entry, uint64_t *ret);
