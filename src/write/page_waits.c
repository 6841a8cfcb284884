/*
 * What each tally waits for, in words, as JSON from which the page's script adds up any span of
 * time. "texts" has each string once. "waits" has each distinct struct description, and "waitOf"
 * has each tally's place among those. "wakings" says who ended the tallies' waits.
 */
#include "write/page.h"

#include "write/phrases.h"

#include <stdlib.h>

enum { STACK_COLUMNS = 110 };

/* Its uint32_t members are places in "texts", where 0 is the empty one. */
struct description {
    uint64_t connection;
    uint32_t cause;  /* as in "a row lock"; none if the wait is no sign of trouble */
    uint32_t object; /* the very lock, file or peer */
    uint32_t statement, stack;
    uint32_t holders; /* a place in "holders" */
    uint16_t is_process, is_deadlock;
};

/* Its members are places in "texts". */
struct holder_description {
    uint32_t role, who, doing, detail;
};

struct describer {
    const struct profile *profile;
    struct intern texts, waits;
    struct intern holders; /* lists of struct holder_description, each ended by a zeroed one */
    struct intern stacks;  /* from a node to its text */
    struct text text;
};

static uint32_t add_string(struct describer *describer, const char *string)
{
    return intern_add(&describer->texts, string, strlen(string) + 1);
}

/* Adds what has been spelled into `describer->text`, and empties that. */
static uint32_t take_text(struct describer *describer)
{
    uint32_t id = add_string(describer, describer->text.length ? describer->text.data : "");
    text_cut(&describer->text, 0);
    return id;
}

static uint32_t describe_stack(struct describer *describer, uint32_t node)
{
    bool is_new;
    uint32_t *text = intern_slot(&describer->stacks, &node, sizeof(node), &is_new);
    if (is_new) {
        phrase_telling_frames(&describer->text, describer->profile, node, STACK_COLUMNS);
        *text = take_text(describer);
    }
    return *text;
}

static uint32_t describe_statement(struct describer *describer, uint32_t session)
{
    const struct profile *profile = describer->profile;
    return add_string(describer,
                      profile_string(profile, session_text(profile_session(profile, session))));
}

static struct holder_description describe_holder(struct describer *describer,
                                                 const struct holder *holder)
{
    const struct profile *profile = describer->profile;
    struct holder_description description = {
        .role = add_string(describer, holder->role == HOLDER_SUSPECT ? "suspect"
                                      : holder->role == HOLDER_AHEAD ? "behind"
                                                                     : "held by"),
        .detail = describe_statement(describer, holder->session)};
    phrase_holder(&describer->text, profile, holder);
    description.who = take_text(describer);
    phrase_holder_doing(&describer->text, profile, holder);
    description.doing = take_text(describer);
    if (!description.detail && !profile_session(profile, holder->session)->connection)
        description.detail = describe_stack(describer, holder->node);
    return description;
}

static uint32_t describe_holders(struct describer *describer, const struct wait *wait)
{
    struct holder_description list[MOST_HOLDERS + 1] = {0};
    size_t count = 0;
    for (; count < MOST_HOLDERS && holder_is_named(&wait->holder);
         wait = profile_wait(describer->profile, wait->more))
        list[count++] = describe_holder(describer, &wait->holder);
    return intern_add(&describer->holders, list, (count + 1) * sizeof(*list));
}

static uint32_t describe_cause(struct describer *describer, const struct context *context,
                               const struct object *object)
{
    if (!context->cause)
        return 0;
    phrase_cause(&describer->text, describer->profile, context->cause, object);
    return take_text(describer);
}

static uint32_t describe(struct describer *describer, const struct tally *tally)
{
    const struct profile *profile = describer->profile;
    const struct context *context = &tally->context;
    const struct wait *wait = profile_wait(profile, context->wait);
    const struct session *session = profile_session(profile, context->session);
    struct description description = {.connection = session->connection,
                                      .cause = describe_cause(describer, context, &wait->object),
                                      .statement = describe_statement(describer, context->session),
                                      .is_process = !!(session->flags & SESSION_IS_PROCESS),
                                      .is_deadlock = !!wait->holder.deadlocked};
    if (!activity_is_running(context->activity) && context->activity != ACTIVITY_IDLE) {
        /* Next to a cause, a bare "condition" or "row lock" adds nothing. */
        bool is_named = wait->object.name && wait->object.kind != WAIT_SERVER_LOCK;
        if (is_named || wait->object.address || (context->syscall && !context->cause))
            phrase_object(&describer->text, profile, &wait->object, context->syscall);
        description.object = take_text(describer);
        description.stack = describe_stack(describer, tally->node);
        description.holders = describe_holders(describer, wait);
    }
    return intern_add(&describer->waits, &description, sizeof(description));
}

static void write_description(struct json *json, const struct description *description)
{
    const int64_t members[] = {description->cause,      description->object,
                               description->statement,  description->stack,
                               description->holders,    (int64_t)description->connection,
                               description->is_process, description->is_deadlock};
    WRITE_LIST(NULL, COUNT_OF(members), json_integer(json, NULL, members[i]));
}

static void write_holders(struct json *json, const struct holder_description *holder)
{
    json_open(json, NULL, '[');
    for (; holder->role; holder++) {
        const uint32_t members[] = {holder->role, holder->who, holder->doing, holder->detail};
        WRITE_LIST(NULL, COUNT_OF(members), json_integer(json, NULL, members[i]));
    }
    json_close(json, ']');
}

/* A chain is shown by its start. */
static void write_waking(struct json *json, struct describer *describer,
                         const struct waking *waking, const struct waking_sum *sum)
{
    const struct waker *origin = waking_origin(waking);
    phrase_waker(&describer->text, describer->profile, origin, 1);
    uint32_t who = take_text(describer), statement = describe_statement(describer, origin->session);
    uint32_t stack = describe_stack(describer, origin->node);
    const uint64_t members[] = {
        waking->tally, who,          statement,         stack,     waking->start.kind != 0,
        sum->waits,    sum->samples, sum->longer_waits, sum->total};
    WRITE_LIST(NULL, COUNT_OF(members), json_integer(json, NULL, (int64_t)members[i]));
}

static void write_wakings(struct json *json, struct describer *describer)
{
    const struct profile *profile = describer->profile;
    WRITE_LIST("wakings", profile->wakings.count, {
        const struct waking *waking = profile_waking(profile, i);
        if (!waking->resumed &&
            profile_tally(profile, waking->tally)->context.activity != ACTIVITY_IDLE)
            write_waking(json, describer, waking, profile_waking_sum(profile, i));
    });
}

void page_write_waits(struct json *json, const struct profile *profile)
{
    struct describer describer = {.profile = profile};
    intern_init(&describer.stacks, sizeof(uint32_t));
    /* Place 0 is for no text, and for no holders. */
    add_string(&describer, "");
    describe_holders(&describer, profile_wait(profile, NO_WAIT));

    WRITE_LIST("waitOf", profile->tallies.count,
               json_integer(json, NULL, describe(&describer, profile_tally(profile, i))));
    WRITE_LIST("waits", describer.waits.count,
               write_description(json, intern_key(&describer.waits, i)));
    WRITE_LIST("holders", describer.holders.count,
               write_holders(json, intern_key(&describer.holders, i)));
    write_wakings(json, &describer);
    WRITE_LIST("texts", describer.texts.count,
               json_string(json, NULL, intern_key(&describer.texts, i)));

    intern_deinit(&describer.texts);
    intern_deinit(&describer.waits);
    intern_deinit(&describer.holders);
    intern_deinit(&describer.stacks);
    free(describer.text.data);
}
