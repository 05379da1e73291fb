/*
 * Rebuilds parts of a host's trees in a folder, as FOLDER/sys, FOLDER/proc and FOLDER itself. Every link that it makes
 * is relative and ends inside the folder, and it never writes through one.
 */
#pragma once

#include "lib/sysfs/host.h"

struct tree_copy {
    int folder;
    struct copied_tree {
        const struct tree *tree;
        char *source; /* absolute, without links and without a final slash; NULL if there is none */
        const char *place;
    } trees[4];
};

/* The caller keeps `folder` open. */
int tree_copy_init(struct tree_copy *copy, const struct host *host, int folder);
void tree_copy_done(struct tree_copy *copy);

/* Adds what was seen in one of the host's trees, with the links that lead there. What is already there stays. */
int tree_copy_add(const struct tree_copy *copy, const struct tree *tree, const struct sighting *sighting);

/* Adds a file that has no source. */
int tree_copy_add_own(const struct tree_copy *copy, const char *name, const struct buffer *contents);
