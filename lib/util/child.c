#include "lib/util/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/util/file.h"

int child_start(struct child *child)
{
    int ends[2];

    fflush(NULL);
    signal(SIGCHLD, SIG_DFL); /* If it came to us ignored, there would be no status to wait for. */
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;

    pid_t pid = fork();
    int r = pid < 0 ? -errno : 0;
    *child = (struct child){pid, ends[pid == 0]};
    close(ends[pid != 0]);
    if (pid < 0)
        close_descriptor(&child->channel);
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return r;
}

void child_release_streams(bool keep_standard_error)
{
    AUTO_CLOSE int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; fd <= (keep_standard_error ? STDOUT_FILENO : STDERR_FILENO); fd++)
        if (dup2(nowhere, fd) < 0)
            close(fd);
}

int child_send(const struct child *child, const void *message, size_t size)
{
    return write_fully(child->channel, message, size);
}

int child_receive(const struct child *child, void *message, size_t size, usec_t timeout)
{
    if (timeout != NEVER && poll(&(struct pollfd){child->channel, POLLIN}, 1, (int)(timeout / MILLISECOND)) == 0)
        return -ETIMEDOUT;
    return read(child->channel, message, size) == (ssize_t)size ? 0 : -EPIPE;
}

int child_wait(struct child *child)
{
    int status = 0;

    close_descriptor(&child->channel);
    return waitpid(child->pid, &status, 0) < 0 ? -errno : status;
}

void child_abandon(struct child *child)
{
    close_descriptor(&child->channel);
    kill(child->pid, SIGKILL);
}
