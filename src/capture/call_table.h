/*
 * What a ptrace stop does to each system call of Linux.
 *
 * To the call, a request to stop looks like a pending signal. Most calls never check for one. Those
 * that do give up, and either have the kernel run them again once the thread is released, or return
 * EINTR, or return what they have done so far. The table goes by name, so it suits any CPU.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum stop_effect {
    /* It may fail or do less, and nothing is known to undo that. So it is with an unknown call. */
    EFFECT_FRAGILE,
    /* It never waits, or only a fatal signal ends its wait. */
    EFFECT_NONE,
    /* The same, except that FUSE and some network file systems can fail it with EINTR. */
    EFFECT_UP_TO_FILE_SYSTEM,
    /* The kernel takes it up again, with the same deadline. */
    EFFECT_RESUMED,
    /* The same, but as the call restart_syscall, which a seccomp filter may not expect. */
    EFFECT_RESUMED_BY_RESTART_SYSCALL,
    /* The kernel runs it again, but it loses its place in a queue, its work, or the time waited. */
    EFFECT_REPEATED,
    /* It fails with EINTR and has done nothing, so it can be run again at any time. */
    EFFECT_EINTR,
    /* The same, but a timeout would start anew. On a socket, only a timeout makes it fail. */
    EFFECT_EINTR_TIMED,
    /* The same, but the handshake goes on, so a second run that times out says EALREADY. */
    EFFECT_EINTR_CONNECTING,
    /* It succeeds with less done, whether or not it ever sleeps. */
    EFFECT_ENDS_EARLY,
};

/* What a call that has done a part of its work is waiting for. A stop makes it return that part. */
enum call_pieces {
    PIECES_NONE,
    PIECES_OF_DATA,   /* the rest of one transfer */
    PIECES_OF_EVENTS, /* more messages or completions, as in an event loop */
};

struct call_class {
    enum stop_effect effect; /* as long as it has done nothing */
    enum call_pieces pieces;
};

struct call_row {
    const char *names; /* with a space between two */
    struct call_class usual;
    /* If not NULL, changes the class to suit the call's six arguments. */
    void (*refine)(const uint64_t *args, struct call_class *found);
};

extern const struct call_row call_table[];
extern const size_t call_table_size;

/* Never NULL: a name that the table lacks gets a row that has no names, and is fragile. */
const struct call_row *call_table_find(const char *name);
struct call_class call_row_classify(const struct call_row *row, const uint64_t *args);
