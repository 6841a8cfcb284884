/* What the BPF program and pmp share. All ids are those of pmp's own pid namespace. */
#pragma once

#include <linux/types.h>

/* The kernel's pt_regs, in words, and where that has the registers that are looked at. */
#if defined __aarch64__ || defined FOR_aarch64
enum { SAVED_REGISTERS = 36, SAVED_SP = 31, SAVED_PC = 32, SAVED_CALL = 35 };
enum { SAVED_LINK = 30 };
#else
enum { SAVED_REGISTERS = 21, SAVED_SP = 19, SAVED_PC = 16, SAVED_CALL = 15 };
#endif

enum {
    COPIED_PAGE = 4096,
    MOST_CPUS = 4096,

    MEASURED_DELAYS = 24,
    MOST_REQUESTED_PAGES = 64,
    MOST_KERNEL_FRAMES = 96,
    MOST_MOVES = 1024,
};

/*
 * Copies go into buffers. Rounds use the first two by turns, so that wakers can be written to the
 * one while the other is read. The third is for a single thread that is captured again.
 */
enum {
    RETRY_BUFFER = 2,
    BUFFERS = 3,
    BUFFER_PAGES = 1024,
    BUFFER_RECORDS = 1024,
    RETRY_PAGES = 512
};
enum { ALL_PAGES = RETRY_BUFFER * BUFFER_PAGES + RETRY_PAGES };

enum status_flags {
    STATUS_ON_CPU = 1,
    STATUS_DISPLACED = 2,  /* pmp has taken its CPU */
    STATUS_WOKEN_LATE = 4, /* it was woken on pmp's CPU, after pmp had got that */
    STATUS_EXITING = 8,
    STATUS_IO_WORKER = 16,
    STATUS_DELAYS = 32, /* from the iterator, a struct delays follows */
};

/* What the scheduler says of a thread. */
struct thread_status {
    __u32 tid, pid;
    __u64 departures;                  /* how often it has left a CPU */
    __u64 run_time, wait_time, slices; /* as in its schedstat */
    __u32 state;                       /* the kernel's */
    __u32 flags;
    __u32 cpu;
    __u32 record; /* the place of its copy, plus one; or 0 */
    char name[16];
};

/* All of a thread's waits for a CPU so far. */
struct delays {
    __u32 counts[MEASURED_DELAYS];
};

enum record_kind {
    RECORD_UNFINISHED,
    RECORD_LISTED, /* the iterator's; a status leads to it */
    RECORD_COPY,   /* of a thread that was on a CPU, or left one */
    RECORD_WOKEN,  /* has only the status */
    RECORD_WAKING, /* the status and the copy are the waker's, if that is a thread */
    RECORD_TAKEN,  /* a waking that pmp has collected */
};

struct record {
    struct thread_status thread;
    __u32 kind;
    __u32 last_page; /* pages are given by their places, plus one */
    __u32 kernel_page, kernel_frames;
    __u32 is_incomplete; /* its buffer was full */
    __u32 sleeper_tid, sleeper_pid, waker_kind;
    __u64 time, slept, began_earlier;
    __u64 thread_pointer, title;
    __u64 stack_start, stack_end; /* the pages that were taken for its stack */
    __u64 registers[SAVED_REGISTERS];
};

struct page_label {
    __u64 address;
    __u32 previous, unused;
};

/* Pages to copy with each stack. */
struct page_request {
    __u32 count;
    __u32 is_unwanted; /* for a thread: nothing of it is to be copied */
    __u64 pages[MOST_REQUESTED_PAGES];
};

struct process_request {
    struct page_request pages;
    /* The way to a session. A thread-local variable at `slot` points to `size` bytes, which have
     * the statement's address at `text`. With no slot, `text` is itself an address. */
    __s64 slot;
    __u64 size, text;
    __u64 has_title;
};

struct buffer_use {
    __u32 pages, records; /* how many have been asked for, which can be more than there are */
};

struct control {
    __u32 is_armed, buffer, waker_buffer;
    __u32 only_tid; /* if not 0, no other is copied, and this one even if it has not moved */
    __u32 wants_kernel, wants_wakers, wants_delays, unused;
    struct buffer_use used[BUFFERS];
    /* A ring of the threads that have moved since they were last listed, with 0 for a new one. An
     * entry has its own number in the upper half, which shows if it is overwritten, or not yet
     * written. */
    __u64 move_count, moves[MOST_MOVES];
    __u8 armed[MOST_CPUS];
    /* For the naming of one kernel address. */
    __u64 kernel_address;
    char kernel_name[128];
};

/* All of the shared memory but the pages. */
struct shared_area {
    struct control control;
    struct record records[BUFFERS * BUFFER_RECORDS];
    struct page_label labels[ALL_PAGES];
};
