#include "lib/node/ofed.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#define LONGEST_SCRIPT (1 << 20)
#define LONGEST_MODULE_INDEX (16 << 20)

/* The version at the end of a name such as MLNX_OFED_LINUX-5.8-3.0.7.0 or OFED-internal-24.10-1.1.4. */
static int copy_version(const char *name, char version[static VERSION_SIZE])
{
    const char *end = name + strcspn(name, ":;\"' \t\r\n"), *start = name;

    while (start < end && !(start[0] == '-' && isdigit((unsigned char)start[1])))
        start++;
    if (start == end || end - start > VERSION_SIZE)
        return -EBADMSG;
    text_copy(version, (size_t)(end - start), start + 1);
    return 0;
}

int ofed_parse_info(const char *script, char version[static VERSION_SIZE])
{
    /* The name is what -s echoes, and also heads the long listing. Comments come before both. */
    for (const char *line = script; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *name = memmem(line, strcspn(line, "\n"), "OFED", strlen("OFED"));

        if (name && line[strspn(line, " \t")] != '#' && copy_version(name, version) == 0)
            return 0;
    }
    return -EBADMSG;
}

int ofed_read_installed_version(const struct host *host, char version[static VERSION_SIZE])
{
    CLEANUP(buffer_done) struct buffer script = {0};
    int r = tree_read_file(&host->root, &script, LONGEST_SCRIPT, "usr/bin/ofed_info");

    version[0] = '\0';
    return r < 0 ? r : ofed_parse_info(buffer_text(&script), version);
}

bool ofed_versions_agree(const char *loaded, const char *installed)
{
    /* Old modules add a date after a space. */
    size_t loaded_length = strcspn(loaded, " "), installed_length = strcspn(installed, " ");
    size_t shared = MIN(loaded_length, installed_length);
    char next = (loaded_length > shared ? loaded : installed)[shared];

    return shared > 0 && strncmp(loaded, installed, shared) == 0 && (next == '\0' || strchr(" .-", next));
}

/* In 25.10-1.2.8, what follows the dash counts the builds of release 25.10: this is build 128. -1 for any other form.
 */
static int build_number(const char *version)
{
    const char *dash = strchr(version, '-');

    if (!dash || fnmatch("-[0-9].[0-9].[0-9]*", dash, 0) != 0 || isdigit((unsigned char)dash[6]))
        return -1;
    return (dash[1] - '0') * 100 + (dash[3] - '0') * 10 + (dash[5] - '0');
}

bool ofed_bundle_has_module(const char *installed, const char *loaded)
{
    /* Updates of one release lie further apart. */
    const int most_builds_behind = 10;
    int bundle = build_number(installed), module = build_number(loaded);

    return ofed_versions_agree(loaded, installed) ||
           (module >= 0 && module < bundle && bundle - module <= most_builds_behind &&
            strncmp(installed, loaded, strcspn(installed, "-") + 1) == 0);
}

bool ofed_has_start_script(const struct host *host)
{
    return tree_has(&host->root, "etc/init.d/openibd") || tree_has(&host->root, "usr/sbin/openibd") ||
           tree_has(&host->root, "usr/lib/systemd/system/openibd.service");
}

/* A kernel without a folder has no modules, unless all are hidden from us, as in a container or a sandbox. */
static int judge_missing_index(const struct host *host, const char *kernel_release, struct ofed_modules *modules)
{
    CLEANUP(names_done) struct names kernels = {0};
    int r = tree_list(&host->root, &kernels, "lib/modules");

    *modules = (struct ofed_modules){0};
    return r < 0 ? r : kernels.count == 0 || names_contain(&kernels, kernel_release) ? -ENOENT : 0;
}

static bool is_unchanged(const struct stat *now, const struct stat *before)
{
    return now->st_ino == before->st_ino && now->st_size == before->st_size &&
           now->st_ctim.tv_sec == before->st_ctim.tv_sec && now->st_ctim.tv_nsec == before->st_ctim.tv_nsec;
}

int ofed_find_modules(const struct host *host, const char *kernel_release, struct ofed_modules *modules)
{
    CLEANUP(buffer_done) struct buffer index = {0};
    struct stat status;
    int r = tree_stat(&host->root, &status, "lib/modules/%s/modules.dep", kernel_release);

    if (r == -ENOENT)
        return judge_missing_index(host, kernel_release, modules);
    if (r < 0 || is_unchanged(&status, &modules->index))
        return r;
    r = tree_read_file(&host->root, &index, LONGEST_MODULE_INDEX, "lib/modules/%s/modules.dep", kernel_release);
    /* All of OFED's modules depend on this one, whether they came by DKMS, a package or weak-updates. */
    if (r == 0)
        *modules = (struct ofed_modules){status, strstr(buffer_text(&index), "/mlx_compat.ko")};
    return r;
}

/* libibverbs.so.1.14.44.0 is revision 14 of the interface, from release 44.0. */
static int parse_library_name(const char *name, char version[static VERSION_SIZE])
{
    const char *prefix = "libibverbs.so.1.";
    const unsigned long first_release = 12; /* Before it, libibverbs was a project of its own. */
    const char *release = starts_with(name, prefix) ? strchr(name + strlen(prefix), '.') : NULL;

    if (!release++ || !isdigit((unsigned char)*release) || strtoul(release, NULL, 10) < first_release)
        return -ENOENT;
    text_copy(version, VERSION_SIZE, release);
    return 0;
}

int rdma_core_read_version(const struct host *host, char version[static VERSION_SIZE])
{
    static const char *const folders[] = {"lib64",
                                          "lib/x86_64-linux-gnu",
                                          "lib/aarch64-linux-gnu",
                                          "lib/powerpc64le-linux-gnu",
                                          "lib/riscv64-linux-gnu",
                                          "lib/s390x-linux-gnu",
                                          "lib"};
    char target[PATH_MAX];

    version[0] = '\0';
    FOREACH (folder, folders)
        if (tree_read_link(&host->root, target, "usr/%s/libibverbs.so.1", *folder) == 0)
            return parse_library_name(basename(target), version);
    return -ENOENT;
}
