/*
 * Whom to stop. This is a pure function of what has been read of a thread.
 *
 * A stop ends a large transfer early, so a thread that may be in one is spared. It then counts as
 * running in the transfer that it goes back to, or else as [running]. A thread is not spared before
 * it has been seen blocked in such a call, nor for a write of up to 4 kB, which a terminal or TCP
 * can split, nor for a read under SO_RCVLOWAT or VMIN.
 */
#pragma once

#include "arch/syscalls.h"
#include "capture/settings.h"

extern const char *const stop_policy_names[STOP_NONE + 1];

struct stop_facts {
    enum stop_policy policy;
    char state;              /* as /proc spells it: R, S, D, T, t and so on */
    struct system_call call; /* that it sleeps in */
    bool needs_registers;    /* its stack could not be walked without them */
    bool is_refused;         /* it has just been asked to stop in vain, or another tracer has it */
    bool
        is_spared; /* its time goes mostly to the kernel, or a stop has cut its call short before */
    bool has_filter;         /* it is under seccomp; see stop_policy_minds_filter() */
    bool may_be_in_transfer; /* it was lately blocked in a call that a stop would cut short */
};

enum stop_verdict {
    VERDICT_LEAVE, /* copy its stack as it lies; or if it runs, do without */
    VERDICT_STOP,
    VERDICT_WAIT, /* see whether it falls asleep again */
};

enum stop_verdict stop_policy_decide(const struct stop_facts *facts);
/* Whether `has_filter`, which takes time to read, can change the verdict. */
bool stop_policy_minds_filter(const struct stop_facts *facts);
