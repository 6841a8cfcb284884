/* Reading another process's memory, which never stops it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct memory {
    pid_t tid; /* any live thread of the process */
    enum { MEMORY_REFUSED, MEMORY_SYSCALL, MEMORY_FILE } way;
    int fd; /* of the `mem` file, if that is the way */
    /* Where the kernel put 16 random bytes at exec. If they change, the process has called exec. */
    uint64_t cookie_address;
    unsigned char cookie[16];
};

/*
 * Chooses how to read: with process_vm_readv, or else the `mem` file. Returns 0 even if both are
 * refused; -ENOEXEC for a 32-bit program; -EAGAIN in the middle of an exec; or another negative
 * errno.
 */
int memory_init(struct memory *memory, pid_t pid, pid_t tid);
void memory_deinit(struct memory *memory);

/* Returns how many bytes came before the first unreadable page, or a negative errno if none did. */
ssize_t memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size);

/* Reads a 32-bit number at each address, in one call. Returns how many came before a failure. */
enum { MEMORY_MOST_SCATTERED = 8 };
size_t memory_read_scattered(const struct memory *memory, const uint64_t *addresses, size_t count,
                             int32_t *numbers);
