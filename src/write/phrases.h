/* The words that the layouts of a diagnosis share. A function with a `text` appends to it. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "util/spell.h"

/* As in "3 s", "40 ms" or "2.5 h". */
struct spelled phrase_duration(int64_t time);

/* "connection 4", or "connections 4, 7-9 and 12 more". The noun may be NULL. */
void phrase_ids(struct text *text, const char *noun, const id_list *ids, size_t most_ranges);
enum { FEW_RANGES = 6 };
/* Their connections, or else their threads; nothing if they have neither. */
void phrase_waiter_ids(struct text *text, const struct waiter_group *waiters, size_t most_ranges);
/* "held by", "behind" or "suspect". */
const char *phrase_role(enum holder_role role);
/* "connection 15 (app@localhost)", or "worker-812". */
void phrase_holder(struct text *text, const struct profile *profile, const struct holder *holder);
/* "is idle in a transaction", or "waits for fsync /a/b". Returns false if that is unknown. */
bool phrase_holder_state(struct text *text, const struct profile *profile,
                         const struct holder *holder);
/* "connection 15 (app@localhost)", or "a timeout". `count` is how many such threads there were. */
void phrase_waker(struct text *text, const struct profile *profile, const struct waker *waker,
                  uint32_t count);
/* "after 1.8 s", or "6 times, after 20 ms on average, and once 90 ms". */
void phrase_waited(struct text *text, const struct waking_sum *sum, bool with_longest);
/* "mutex table_lock at 0x4010", or "fsync /a/b". */
void phrase_object(struct text *text, const struct profile *profile, const struct object *object,
                   uint32_t syscall);
/* "the mutex table_lock", or "a metadata lock on shop.orders". `object` may be all zeros. */
void phrase_cause(struct text *text, const struct profile *profile, uint32_t cause,
                  const struct object *object);
/* The innermost functions that say where a thread is, as in "... lock_rows < update". */
void phrase_telling_frames(struct text *text, const struct profile *profile, uint32_t node,
                           size_t columns);
