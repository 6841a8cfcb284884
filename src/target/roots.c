#include "target/roots.h"

#include "target/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int roots_find(root_list *roots, pid_t tid)
{
    char mounts[PATH_MAX];
    struct stat info;
    int fd = procfs_open(O_PATH | O_DIRECTORY, "%d/root", tid);
    if (fd < 0 || fstat(fd, &info) < 0) {
        close_descriptor(&fd);
        return AT_FDCWD;
    }
    procfs_readlink(mounts, "%d/ns/mnt", tid);
    struct root found = {.device = info.st_dev, .inode = info.st_ino, .fd = fd};
    memcpy(found.mounts, mounts, MIN(strlen(mounts), sizeof(found.mounts) - 1));

    VEC_FOR (root, *roots)
        if (root->device == found.device && root->inode == found.inode &&
            strcmp(root->mounts, found.mounts) == 0) {
            close(fd);
            return root->fd;
        }
    if (tid == getpid()) {
        close(fd);
        found.fd = AT_FDCWD;
    }
    VEC_PUSH(*roots, found);
    return found.fd;
}

void roots_init(root_list *roots)
{
    *roots = (root_list){0};
    roots_find(roots, getpid());
}

void roots_deinit(root_list *roots)
{
    VEC_FOR (root, *roots)
        close_descriptor(&root->fd);
    free(roots->items);
}
