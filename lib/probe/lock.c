/*
 * A lease is a lock on a range of bytes whose offsets stand for times, so it lapses by itself. The locks are on the
 * devices' folder in sysfs, which every user and sandbox can open. That allows read locks only, which do not exclude
 * each other; so a contender first places its own, and then gives way if it sees another.
 */
#include "lib/probe/lock.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/sysfs/host.h"

int turn_open(struct turn *turn, const struct tree *sys)
{
    *turn = (struct turn){.fd = tree_open(sys, DEVICE_CLASS, O_RDONLY | O_DIRECTORY)};
    return MIN(turn->fd, 0);
}

static struct flock span(short type, usec_t from, usec_t length)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)from, .l_len = (off_t)length};
}

int turn_take(struct turn *turn, usec_t now)
{
    struct flock lease = span(F_RDLCK, now, TURN_LEASE), other = span(F_WRLCK, now, TURN_LEASE);
    struct flock everything = span(F_UNLCK, 0, 0);
    bool renewal = now < turn->until;

    if (fcntl(turn->fd, F_OFD_SETLK, &lease) < 0 || (!renewal && fcntl(turn->fd, F_OFD_GETLK, &other) < 0))
        return -errno;
    if (renewal || other.l_type == F_UNLCK) {
        turn->until = now + TURN_LEASE;
        return 0;
    }
    return fcntl(turn->fd, F_OFD_SETLK, &everything) < 0 ? -errno : -EAGAIN;
}

void turn_close(struct turn *turn)
{
    close_descriptor(&turn->fd);
}
