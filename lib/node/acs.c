#include "lib/node/acs.h"

#include <endian.h>
#include <errno.h>
#include <linux/pci_regs.h>
#include <stdio.h>

#include "lib/sysfs/pci.h"

#define CONFIG_SIZE 4096
#define FIRST_EXTENDED_CAPABILITY 0x100
/* Each takes a word at least, so a longer list is a ring. */
#define MOST_CAPABILITIES ((CONFIG_SIZE - FIRST_EXTENDED_CAPABILITY) / 4)

struct config_space {
    int fd;
    char image[CONFIG_SIZE]; /* zeros where nothing was read */
    size_t size;
};

static int read_word(struct config_space *space, size_t offset, uint32_t *ret)
{
    uint32_t word;

    if (offset + sizeof(word) > CONFIG_SIZE)
        return -EOPNOTSUPP;

    ssize_t size = pread(space->fd, &word, sizeof(word), (off_t)offset);
    if (size != sizeof(word))
        return size < 0 ? -errno : -EOPNOTSUPP;
    memcpy(space->image + offset, &word, sizeof(word));
    space->size = MAX(space->size, offset + sizeof(word));
    *ret = le32toh(word);
    /* All ones come from a function that has left the bus. */
    return *ret == UINT32_MAX ? -EOPNOTSUPP : 0;
}

static int read_control(struct config_space *space, uint32_t *ret)
{
    uint32_t header = 0, registers = 0, offset = FIRST_EXTENDED_CAPABILITY;

    for (unsigned seen = 0; seen < MOST_CAPABILITIES && offset >= FIRST_EXTENDED_CAPABILITY; seen++) {
        int r = read_word(space, offset, &header);

        if (r < 0)
            return r;
        if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS) {
            r = read_word(space, offset + PCI_ACS_CAP, &registers);
            if (r == 0)
                *ret = registers >> 16;
            return r;
        }
        offset = PCI_EXT_CAP_NEXT(header);
    }
    return -EOPNOTSUPP;
}

int acs_read_redirect(const struct tree *sys, const char *bridge, bool *ret)
{
    char path[PATH_MAX];
    uint32_t control;

    snprintf(path, sizeof(path), PCI_FUNCTIONS "/%s/config", bridge);
    AUTO_CLOSE int fd = tree_open(sys, path, 0);
    if (fd < 0)
        return fd;

    struct config_space space = {fd};
    int r = read_control(&space, &control);
    if (sys->observe)
        sys->observe(sys, &(struct sighting){SAW_CONTENTS, path, space.image, space.size});
    if (r == 0)
        *ret = control & (PCI_ACS_RR | PCI_ACS_CR);
    return r;
}
