/* Go's profile of goroutines as pprof's debug=1 writes it: a count, and the frames as comments. */
#include "read/goroutines.h"
#include "read/reader.h"
#include "read/syntax.h"

#include <stdlib.h>

/* The goroutines that have one stack. */
struct group {
    uint64_t count, innermost; /* the latter is the first address of its heading */
    uint32_t node;
    bool is_in_runtime; /* its innermost frames are not shown */
    struct object lock;
};

/*
 * This format has no states, and hides the runtime's innermost frames, so a goroutine that waits
 * for a channel looks as if it ran. But all that wait have one innermost address, in
 * runtime.gopark. The groups are held until one that surely waits has given that address away. If
 * none does, all that are in the runtime are taken to wait.
 */
struct go_profile {
    struct group group; /* that is being read */
    VEC(struct group) groups;
    uint64_t parked_at;
};

/* 12 @ 0x4376f6 0x44643e */
static bool is_heading(const char *line)
{
    size_t digits = strspn(line, DIGITS);
    return digits && starts_with(line + digits, " @ 0x");
}

/* #  0x45db64  sync.runtime_Semacquire+0x24  /go/src/runtime/sema.go:77 */
static bool parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    if (*line++ != '#' || !starts_with(skip_blanks(line), "0x") ||
        !scan_number(&line, 16, &frame->address))
        return false;
    line = skip_blanks(line);
    size_t length = strcspn(line, BLANKS);
    frame->name = without_offset((struct span){line, length});
    parse_location(span_of(skip_blanks(line + length)), &frame->file, &frame->line);
    return true;
}

static enum evidence recognize(const struct line *line)
{
    struct frame_text frame;
    return is_heading(line->text) || (parse_frame(line->text, &frame) && frame.line) ? PROVES
                                                                                     : FOREIGN;
}

static void end_group(struct reading *reading)
{
    struct go_profile *own = reading->own;
    struct builder *builder = &reading->builder;
    if (builder->open && !builder->stack.count)
        builder_end(builder, own->group.count);
    if (!builder->open)
        return;
    own->group.node = builder_stack(builder);
    VEC_PUSH(own->groups, own->group);
    builder_end(builder, 0);
}

static void take_frame(struct reading *reading, const struct frame_text *frame)
{
    static const char *const parking[] = {"sync.runtime_", "internal/sync.runtime_", "time.Sleep",
                                          "internal/poll.runtime_pollWait", NULL};
    struct go_profile *own = reading->own;
    struct group *group = &own->group;
    if (!reading->builder.stack.count && frame->address + 1 != group->innermost) {
        group->is_in_runtime = !starts_with(frame->name.start, "runtime/pprof.");
        if (starts_with_any(frame->name.start, parking))
            own->parked_at = group->innermost;
    }
    goroutines_note_lock(&group->lock, frame->name, "");
    builder_push(&reading->builder, builder_frame(&reading->builder, frame));
}

static void end_profile(struct reading *reading)
{
    struct go_profile *own = reading->own;
    struct builder *builder = &reading->builder;
    end_group(reading);
    VEC_FOR (group, own->groups) {
        struct tally tally = {.node = group->node};
        if (own->parked_at ? group->innermost == own->parked_at : group->is_in_runtime) {
            tally.context.state = STATE_SLEEPING;
            tally.context.wait = profile_add_wait(
                builder->profile, &(struct wait){group->lock, .holder.node = NO_NODE});
        }
        if (group->count && !builder->failed)
            builder_add(builder, tally, group->count);
    }
    free(own->groups.items);
    *own = (struct go_profile){0};
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct go_profile *own = reading->own;
    struct builder *builder = &reading->builder;
    struct frame_text frame;
    if (is_heading(record)) {
        end_group(reading);
        own->group = (struct group){0};
        const char *addresses = strchr(record, '@') + 1;
        scan_number(&addresses, 16, &own->group.innermost);
        builder_count(builder, (struct span){record, strspn(record, DIGITS)}, &own->group.count);
        builder_begin(builder, 0, 0, (struct span){0});
    } else if (builder->open && parse_frame(record, &frame)) {
        take_frame(reading, &frame);
    } else if (strstr(record, " profile: total ")) {
        end_profile(reading);
    } else {
        return *record == '#';
    }
    return true;
}

static char *finish(struct reading *reading)
{
    end_profile(reading);
    return NULL;
}

const struct reader go_profile_reader = {
    .name = "Go's pprof",
    .own_size = sizeof(struct go_profile),
    .recognize = recognize,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
};
