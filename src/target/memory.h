/* Reading another process's memory, which never stops it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct memory {
    pid_t tid; /* any live thread of the process */
    enum { MEMORY_REFUSED, MEMORY_SYSCALL, MEMORY_FILE } way;
    int fd;
    /* Where the kernel put 16 random bytes at exec. They tell this program from the next. */
    uint64_t cookie_address;
    unsigned char cookie[16];
};

/*
 * Finds a way in: process_vm_readv, or else the `mem` file. Returns 0 even if both are refused;
 * -ENOEXEC for a 32-bit program; -EAGAIN in the middle of an exec; or another negative errno.
 */
int memory_init(struct memory *memory, pid_t pid, pid_t tid);
void memory_deinit(struct memory *memory);

/* Returns how many bytes came before the first unreadable page, or a negative errno if none did. */
ssize_t memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size);

/* Reads a 32-bit number at each address, in one call. Returns how many came before a failure. */
enum { MEMORY_MOST_SCATTERED = 8 };
size_t memory_read_scattered(const struct memory *memory, const uint64_t *addresses, size_t count,
                             int32_t *numbers);

/* True only if it is known that other bytes, or none, are at that address. At most 4096 of them. */
bool memory_differs(const struct memory *memory, uint64_t address, const void *bytes, size_t size);

/* Whether the process has called exec since memory_init(). Waits while it is forking. */
bool memory_replaced(const struct memory *memory);
/* The same, or whether the thread through which it is read has exited. */
bool memory_is_gone(const struct memory *memory);
/* Whether memory_replaced() can ever be true. */
bool memory_sees_exec(const struct memory *memory);
