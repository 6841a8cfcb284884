/* Each thread's backtrace in each round, laid out as gdb's `thread apply all bt`. */
#include "write/writers.h"

#include "util/spell.h"

#include <inttypes.h>
#include <stdlib.h>

struct entry {
    uint32_t round, place;
    const struct tally *tally;
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = COMPARE(a->round, b->round);
    if (!order)
        order = COMPARE(a->tally->context.pid, b->tally->context.pid);
    if (!order)
        order = COMPARE(a->tally->context.tid, b->tally->context.tid);
    return order ? order : COMPARE(a->place, b->place);
}

static void write_frame(const struct profile *profile, uint32_t id, unsigned number, FILE *stream)
{
    const struct frame *frame = profile_frame(profile, id);
    fprintf(stream, "#%-2u 0x%016" PRIx64 " in %s ()", number, frame->address,
            profile_string(profile, frame->name));
    if (frame->file)
        fprintf(stream, " at %s:%u", profile_string(profile, frame->file), frame->line);
    else if (frame->module)
        fprintf(stream, " from %s", profile_string(profile, frame->module));
    fputc('\n', stream);
}

/* Writes the line with which pt-pmp's collector marks the start of a round. */
static void write_time(const struct profile *profile, uint32_t round, FILE *stream)
{
    enum { MICROSECONDS = 1000000 };
    int64_t time = round < profile->ticks.count ? profile->ticks.items[round].time : 0;
    if (time > 0)
        fprintf(stream, "TS %" PRId64 ".%06" PRId64 "000 %s\n", time / MICROSECONDS,
                time % MICROSECONDS, spell_date(time).text);
}

void write_bt(const struct printout *out)
{
    const struct profile *profile = out->profile;
    FILE *stream = out->stream;
    AUTO_FREE VEC(struct entry) entries = {0};
    VEC_FOR (moment, profile->timeline)
        VEC_PUSH(entries, (struct entry){moment->tick, (uint32_t)(moment - profile->timeline.items),
                                         profile_tally(profile, moment->tally)});
    VEC_SORT(entries, compare_entries);

    unsigned thread = 0;
    VEC_FOR (entry, entries) {
        const struct context *context = &entry->tally->context;
        thread = thread && entry[-1].round == entry->round ? thread + 1 : 1;
        if (thread == 1)
            write_time(profile, entry->round, stream);
        fprintf(stream, "\nThread %u (LWP %d", thread, context->tid);
        if (context->name)
            fprintf(stream, " \"%s\"", profile_string(profile, context->name));
        fputs("):\n", stream);
        unsigned number = 0;
        for (uint32_t node = entry->tally->node; node != NO_NODE;
             node = profile_node(profile, node)->parent)
            write_frame(profile, profile_node(profile, node)->frame, number++, stream);
    }
}
