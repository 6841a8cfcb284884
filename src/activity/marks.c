#include "activity/marks.h"

#include "profile/pattern.h"

#include <ctype.h>

enum { SHORT_STACK = 8, NEAR_START = 3, DEEPEST_REST = 4, NAMING_FRAMES = 2, LONGEST_WORDS = 128 };

/* These are patterns over a name's words, in lower case and each between blanks. */
#define LOCK_WORDS                                                                                 \
    "* lock *|* mutex *|* rwlock *|* spinlock *|* fastlock *|* readlock *|* writelock *|* rdlock *|* wrlock *|* latch *"
#define POOL_WORDS                                                                                 \
    "* borrow *|* checkout *|* get connection *|* get conn *|* acquire connection *|* pool *acquire *|* connection pool *"
#define JOB_WORDS                                                                                  \
    "* request *|* handle *job *|* run job *|* do job *|* process job *|* run task *|* query *|* execute *|* transaction *"
#define REST_WORDS                                                                                            \
    "* pop *|* dequeue *|* take *|* idle *|* get work *|* get job *|* get task *|* next job *|* next task *|" \
    "* wait for work *|* wait for job *|* wait for task *|* worker *loop *|* worker *|* timer *|* housekeep*"

/* "Pool::getConnection" becomes " pool get connection ". */
static bool has_words(const char *name, const char *pattern)
{
    char words[LONGEST_WORDS] = " ";
    size_t length = 1;
    for (const char *at = name; *at && length + 3 < sizeof(words); at++) {
        bool is_letter = isalpha((unsigned char)*at);
        if (words[length - 1] != ' ' &&
            (!is_letter || (isupper((unsigned char)*at) && islower((unsigned char)at[-1]))))
            words[length++] = ' ';
        if (is_letter)
            words[length++] = (char)tolower((unsigned char)*at);
    }
    words[length] = ' ';
    return !strstr(name, "+0x") && pattern_matches_name(pattern, words);
}

/* Whether one of the innermost `count` functions has such words. */
static bool is_named(const struct sleeper *sleeper, size_t count, const char *pattern)
{
    for (size_t i = sleeper->own.count - MIN(count, sleeper->own.count); i < sleeper->own.count;
         i++)
        if (has_words(sleeper->own.items[i], pattern))
            return true;
    return false;
}

static size_t shared_frames(const struct sleeper *a, const struct sleeper *b)
{
    size_t shared = 0;
    while (a->process == b->process && a->is_whole && b->is_whole &&
           shared < MIN(a->own.count, b->own.count) && a->own.items[shared] == b->own.items[shared])
        shared++;
    return shared;
}

struct siblings {
    size_t with_holder,
        with_rest; /* the most frames shared with the one, and the fewest with the other */
    bool has_receiver, wait_elsewhere;
};

static struct siblings compare_siblings(const struct sleeper *sleeper, const sleeper_list *others)
{
    struct siblings siblings = {.with_rest = SIZE_MAX};
    VEC_FOR (other, *others) {
        size_t shared = shared_frames(sleeper, other);
        bool is_same_function = shared == sleeper->own.count && shared == other->own.count;
        siblings.has_receiver |= is_same_function && other->is_on_channel && other->is_alone;
        if (!shared || !other->is_lasting ||
            (is_same_function && strcmp(other->kind, sleeper->kind) == 0))
            continue;
        siblings.wait_elsewhere = true;
        if (pattern_matches_name(
                "(sleep)|(signal)|(read)|(receive)|(poll)|(write)|(send)|(sync)|(file *|(open)|(child)",
                other->kind))
            siblings.with_holder = MAX(siblings.with_holder, shared);
        if (other->own.count < sleeper->own.count &&
            pattern_matches_name("(read)|(accept)|(events)|(receive)|(condition)|(semaphore)",
                                 other->kind))
            siblings.with_rest = MIN(siblings.with_rest, shared);
    }
    return siblings;
}

void marks_add(const struct sleeper *sleeper, const sleeper_list *others, frame_names *stack)
{
    struct siblings siblings = compare_siblings(sleeper, others);
    size_t depth = sleeper->own.count;
    bool is_in_job = is_named(sleeper, depth, JOB_WORDS),
         is_beside_holder = siblings.with_holder > 1;
    bool is_named_rest = sleeper->is_on_channel || is_named(sleeper, 1, REST_WORDS);
    /* Where its siblings wait for work, a thread that sleeps by the clock has a job. */
    bool may_rest =
        sleeper->is_whole && !is_in_job &&
        !(siblings.wait_elsewhere && pattern_matches_name("(sleep)|(signal)", sleeper->kind));
    bool waits_for_signal = strcmp(sleeper->kind, "(signal)") == 0 && sleeper->is_alone;
    const struct {
        const char *frame;
        bool holds;
    } marks[] = {{"(pool name)", depth > 1 && is_named(sleeper, NAMING_FRAMES, POOL_WORDS)},
                 {"(lock name)", depth > 1 && !is_named_rest &&
                                     is_named(sleeper, MIN(depth - 1, NAMING_FRAMES), LOCK_WORDS)},
                 {"(job name)", is_in_job},
                 {"(beside holder)", is_beside_holder && !is_named_rest},
                 {"(in job)", siblings.with_rest < siblings.with_holder},
                 {"(beside receiver)", siblings.has_receiver},
                 {"(alone)", sleeper->is_alone},
                 {"(short)", sleeper->is_whole && depth <= SHORT_STACK},
                 {"(near start)", sleeper->is_whole && depth <= NEAR_START},
                 {"(at rest)", may_rest && (depth <= 1 || waits_for_signal ||
                                            (is_named_rest && depth <= DEEPEST_REST))}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (marks[i].holds)
            VEC_PUSH(*stack, marks[i].frame);
}
