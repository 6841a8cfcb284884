#include "target/memory.h"

#include "target/procfs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static int find_cookie(struct memory *memory, pid_t pid)
{
    Elf64_auxv_t vector[64];
    ssize_t size = procfs_read((char *)vector, sizeof(vector), "%d/task/%d/auxv", pid, memory->tid);
    if (size < 0) /* another user's file, though CAP_SYS_PTRACE may still open the memory */
        return size == -EACCES ? 0 : size == -ENOENT ? -ESRCH : (int)size;
    for (size_t i = 0; i < (size_t)size / sizeof(vector[0]); i++) {
        if (vector[i].a_type > UINT32_MAX) /* a 32-bit type and its value, read as one */
            return -ENOEXEC;
        if (vector[i].a_type == AT_RANDOM)
            memory->cookie_address = vector[i].a_un.a_val;
    }
    return memory->cookie_address ? 0 : -EAGAIN;
}

static ssize_t read_cookie(struct memory *memory)
{
    return memory_read(memory, memory->cookie_address, memory->cookie, sizeof(memory->cookie));
}

int memory_init(struct memory *memory, pid_t pid, pid_t tid)
{
    *memory = (struct memory){.tid = tid, .way = MEMORY_SYSCALL, .fd = -1};
    int error = find_cookie(memory, pid);
    if (error)
        return error;

    ssize_t size = read_cookie(memory);
    if (size > 0 || (size == -EFAULT && !memory->cookie_address))
        return 0;
    if (size == -ESRCH || size == -EFAULT)
        return size == -ESRCH ? -ESRCH : -EAGAIN;

    memory->way = MEMORY_FILE;
    memory->fd = procfs_open(O_RDONLY, "%d/task/%d/mem", pid, tid);
    if (memory->fd < 0 || read_cookie(memory) <= 0)
        memory->way = MEMORY_REFUSED;
    return 0;
}

void memory_deinit(struct memory *memory)
{
    close_descriptor(&memory->fd);
    memory->way = MEMORY_REFUSED;
}

ssize_t memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (memory->way == MEMORY_REFUSED)
        return -EPERM;
    if (memory->way == MEMORY_FILE) {
        /* The file is empty once the memory that it was opened on is gone. */
        ssize_t length = pread(memory->fd, buffer, size, (off_t)address);
        return length > 0 ? length : -EFAULT;
    }
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    ssize_t length = process_vm_readv(memory->tid, &local, 1, &remote, 1, 0);
    return length < 0 ? -errno : length;
}

size_t memory_read_scattered(const struct memory *memory, const uint64_t *addresses, size_t count,
                             int32_t *numbers)
{
    size_t done = 0;
    if (memory->way != MEMORY_SYSCALL) {
        while (done < count && memory_read(memory, addresses[done], &numbers[done],
                                           sizeof(*numbers)) == sizeof(*numbers))
            done++;
        return done;
    }
    struct iovec remote[MEMORY_MOST_SCATTERED];
    for (; done < MIN(count, COUNT_OF(remote)); done++)
        remote[done] = (struct iovec){(void *)addresses[done], sizeof(*numbers)};
    struct iovec local = {numbers, done * sizeof(*numbers)};
    ssize_t length = process_vm_readv(memory->tid, &local, 1, remote, done, 0);
    return (size_t)MAX(length, 0) / sizeof(*numbers);
}
