/*
 * A stopped thread stands still for as long as pmp waits for a CPU. And a pmp that gets one only
 * when its target lets go of it sees the target asleep too often. These keep that wait short on a
 * busy host. They act on the calling thread.
 *
 * With CAP_SYS_NICE, pmp takes the lowest real-time priority while a stop is pending. On a host
 * with no idle CPU, it also does so for the first half millisecond of each round, as long as it
 * uses under half a CPU.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct priority {
    int policy; /* as the user set it */
    bool may_raise, raised;
    bool has_one_cpu;
    unsigned overloaded_rounds; /* for how many more the host counts as having no CPU to spare */
    int64_t credit;             /* the CPU time that pmp has left unused, of half a CPU */
    int64_t wall, cpu;          /* the clocks, at the last round */
    uint64_t queued;            /* for how long pmp had waited for a CPU by then */
};

/*
 * Asks for short time slices, with which a thread that wakes is served first (Linux 6.12); and for
 * exact timers, as otherwise pmp would wake together with the target's, and see one phase too
 * often.
 */
void priority_init(struct priority *priority);
/* Goes to the lowest real-time priority and back, if that is permitted. */
void priority_raise(struct priority *priority, bool raise);

/* Call once a round, with the thread's time in the run queue so far. */
void priority_note_round(struct priority *priority, uint64_t queued);
/* Whether pmp has lately used under half a CPU. Only then may it do more than serve stops in a
 * hurry. */
bool priority_is_frugal(const struct priority *priority);
/* Whether to begin the next round so. With a CPU to spare, that would only push a target off its
 * own. */
bool priority_suits_tick(const struct priority *priority);
/* Whether a round that began at that time is still so young that it may keep a raised priority. */
bool priority_tick_is_fresh(int64_t began);
/* Goes back to the ordinary priority, unless that round may keep its raised one. */
void priority_relax(struct priority *priority, int64_t began);
