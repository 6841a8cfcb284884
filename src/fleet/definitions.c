#include "fleet/definitions.h"

#include "activity/sleep.h"
#include "fleet/rows.h"
#include "fleet/tables.h"
#include "symbol/names.h"

#include <stdlib.h>

/* libiberty's, whose header not all distributions ship. Targets choose their names, so a checksum
 * would not do. */
void *sha1_buffer(const char *bytes, size_t size, void *digest);

/* From a hash to its row, without the hash. */
struct definitions {
    struct intern frames, stacks, tallies;
};

/* Takes over the row. */
static uint64_t define(struct intern *table, struct text row)
{
    uint64_t digest[3];
    sha1_buffer(row.data, row.length, digest);
    struct text *known = intern_slot(table, digest, sizeof(*digest), NULL);
    free(known->data);
    *known = row;
    return *digest;
}

static uint64_t define_frame(struct definitions *all, const struct profile *profile, uint32_t id)
{
    const struct frame *frame = profile_frame(profile, id);
    const char *name = profile_string(profile, frame->name);
    struct text row = {0};
    rows_put_string(&row, name);
    rows_put_string(&row, profile_string(profile, frame->module));
    rows_put_string(&row, profile_string(profile, frame->file));
    ROWS_PUT(&row, uint32_t, frame->line);
    ROWS_PUT(&row, uint32_t, frame->flags);
    uint64_t hash = define(&all->frames, row);

    /* This is for people's queries, and no part of the hash, as a later pmp may shorten otherwise.
     */
    AUTO_FREE struct text shown = {0};
    name_short(name, &shown);
    rows_put_bytes(intern_slot(&all->frames, &hash, sizeof(hash), NULL), shown.data, shown.length);
    return hash;
}

static uint64_t define_stack(struct definitions *all, const struct profile *profile, uint32_t node,
                             uint64_t *frames)
{
    AUTO_FREE frame_list stack = {0};
    profile_stack(profile, node, &stack);
    struct text row = {0};
    text_add_varint(&row, stack.count);
    VEC_FOR (frame, stack) {
        if (!frames[*frame])
            frames[*frame] = define_frame(all, profile, *frame);
        ROWS_PUT(&row, uint64_t, frames[*frame]);
    }
    return define(&all->stacks, row);
}

/* A socket's or a pipe's own name would make another tally of each connection. */
static const char *name_of(const struct profile *profile, const struct object *object)
{
    const char *name = profile_string(profile, object->name);
    return !wait_is_for_io(object->kind) || *name == '/' ? name
                                                         : sleep_gist_of_object(object->kind, name);
}

static uint64_t define_tally(struct definitions *all, const struct profile *profile,
                             const struct context *context, enum activity activity, uint64_t stack)
{
    const struct session *session = profile_session(profile, context->session);
    const struct object *object = &profile_wait(profile, context->wait)->object;
    struct text row = {0};
    ROWS_PUT(&row, uint64_t, stack);
    rows_put_string(&row, state_names[context->state]);
    rows_put_string(&row, activity_names[activity]);
    const uint32_t strings[] = {context->process, context->name, context->syscall,
                                session->statement};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        rows_put_string(&row, profile_string(profile, strings[i]));
    ROWS_PUT(&row, uint8_t, session->flags & SESSION_IN_STATEMENT);
    rows_put_string(&row, wait_kind_names[object->kind]);
    rows_put_string(&row, name_of(profile, object));
    return define(&all->tallies, row);
}

/* Empties the rows of those that the fleet has. Returns whether it lacks any. */
static bool strike_known(struct fleet *fleet, const char *name, struct intern *table)
{
    AUTO_FREE VEC(uint64_t) hashes = {0};
    for (uint32_t id = 0; id < table->count; id++)
        VEC_PUSH(hashes, *(const uint64_t *)intern_key(table, id));
    VEC_SORT(hashes, compare_first_member);
    size_t lacking = hashes.count;
    for (size_t first = 0; first < hashes.count; first += SQL_MOST_HASHES) {
        AUTO_FREE struct text list = {0}, answer = {0};
        sql_add_hashes(&list, hashes.items + first, MIN(hashes.count - first, SQL_MOST_HASHES));
        fleet_select(fleet, &answer, "SELECT hash FROM %s WHERE hash IN %s", name, list.data);
        for (struct cursor row = cursor_on(fleet, &answer); cursor_has_more(&row);) {
            uint32_t id = intern_find(table, &(uint64_t){cursor_number(&row, sizeof(uint64_t))},
                                      sizeof(uint64_t));
            struct text *known = id == INTERN_NONE ? NULL : intern_value(table, id);
            if (known && known->length) {
                known->length = 0;
                lacking--;
            }
        }
    }
    return lacking > 0;
}

static void insert(struct fleet *fleet, const char *name, const char *columns,
                   const struct intern *table)
{
    AUTO_FREE struct text rows = {0};
    for (uint32_t id = 0; id < table->count; id++) {
        const struct text *row = intern_value(table, id);
        if (!row->length)
            continue;
        text_append(&rows, intern_key(table, id), sizeof(uint64_t));
        text_append(&rows, row->data, row->length);
    }
    fleet_insert(fleet, name, columns, &rows);
}

uint64_t *definitions_send(struct fleet *fleet, const struct profile *profile,
                           const struct verdict *verdicts)
{
    struct definitions all;
    struct intern *tables[] = {&all.frames, &all.stacks, &all.tallies};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_init(tables[i], sizeof(struct text));
    AUTO_FREE uint64_t *frames = xcalloc(profile->frames.count, sizeof(*frames)),
                       *stacks = xcalloc(profile->nodes.count, sizeof(*stacks));
    uint64_t *hashes = xcalloc(profile->tallies.count, sizeof(*hashes));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        if (!profile_count(profile, id))
            continue;
        if (!stacks[tally->node])
            stacks[tally->node] = define_stack(&all, profile, tally->node, frames);
        hashes[id] = define_tally(&all, profile, &tally->context, verdicts[id].activity,
                                  stacks[tally->node]);
    }

    /* What a row refers to goes first. So whoever finds a row, however a sender ended, finds the
     * rest. */
    if (strike_known(fleet, "tallies", &all.tallies)) {
        if (strike_known(fleet, "stacks", &all.stacks)) {
            strike_known(fleet, "frames", &all.frames);
            insert(fleet, "frames", FRAME_COLUMNS ", symbol", &all.frames);
            insert(fleet, "stacks", STACK_COLUMNS, &all.stacks);
        }
        insert(fleet, "tallies", TALLY_COLUMNS, &all.tallies);
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (uint32_t id = 0; id < tables[i]->count; id++)
            free(((struct text *)intern_value(tables[i], id))->data);
        intern_deinit(tables[i]);
    }
    return hashes;
}
