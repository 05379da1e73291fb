/* A temporary folder to stand for sysfs. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "tests/unit/suite.h"

static char tree_root[sizeof("/tmp/hca_exporter_test_XXXXXX")];

static inline const char *tree_make(void)
{
    memcpy(tree_root, "/tmp/hca_exporter_test_XXXXXX", sizeof(tree_root));
    ck_assert_ptr_nonnull(mkdtemp(tree_root));
    return tree_root;
}

/* Writes a file, and makes the folders above it. */
static inline void tree_put(const char *relative, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", tree_root, relative);
    for (char *slash = path + strlen(tree_root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }

    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static inline int tree_remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                                    UNUSED struct FTW *walk)
{
    return remove(path);
}

static inline void tree_remove(void)
{
    nftw(tree_root, tree_remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
