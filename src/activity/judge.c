#include "activity/judge.h"

#include "activity/marks.h"
#include "activity/programs.h"
#include "activity/sleep.h"
#include "profile/pattern.h"
#include "symbol/names.h"

#include <assert.h>
#include <stdlib.h>

/* The most frames that a helper thread at rest has, apart from those of its sleep. */
enum { SHALLOW = 8 };
/* A thread is compared with at most so many others, each of which sleeps for one in so many rounds.
 */
enum { MOST_SIBLINGS = 512, LASTING_ONE_IN = 4 };
/* In the order of enum wait_evidence. */
static const char *const evidence_frames[] = {
    "(no waker)",   "(unread)",      "(unanswered)",     "(outbound)",  "(nothing due)",
    "(lock value)", "(holder gone)", "(holder listens)", "(one child)", "(supervises)"};

struct judge {
    const struct profile *profile;
    struct intern short_names; /* from a string, as they are needed */
    uint32_t *shared_programs; /* if not NULL, every process is taken to be these programs */
    struct intern programs;  /* from a process's name to a bit for each known program that it is */
    struct intern verdicts;  /* from a struct situation */
    struct intern spellings; /* each distinct short name, with whether it is plumbing */
    uint64_t *at_node;       /* the samples of each stack, once the sleepers are listed */
    sleeper_list sleepers;
    frame_names names, scripts, stack;
};

/* All that a verdict depends on. */
struct situation {
    uint32_t node, process, state, syscall, wait_kind, wait_name, is_in_statement, event, evidence;
};

/* Rust may spell a method as <T>::f or <T as Trait>::f, and a dump a clone as f.constprop. */
static void normalize(struct text *name)
{
    static const char *const clones[] = {".constprop", ".isra", ".lto_priv", ".part"};
    for (size_t i = 0; i < COUNT_OF(clones); i++)
        if (ends_with(name->data, clones[i]))
            text_cut(name, name->length - strlen(clones[i]));
    const char *method = *name->data == '<' ? strstr(name->data, ">::") : NULL;
    if (!method)
        return;
    AUTO_FREE char *old = xstrdup(name->data);
    size_t end = (size_t)(method - name->data);
    text_cut(name, 0);
    text_printf(name, "%.*s%s", (int)MIN(strcspn(old + 1, " "), end - 1), old + 1, old + end + 1);
}

static const char *short_name(struct judge *judge, const struct frame *frame)
{
    const char **name = intern_slot(&judge->short_names, &frame->name, sizeof(frame->name), NULL);
    const char *raw = profile_string(judge->profile, frame->name);
    if (frame->flags & FRAME_LABEL)
        return raw;
    if (!*name) {
        AUTO_FREE struct text text = {0};
        /* A dump's reader has [module] for a function with no name. */
        if (frame->module && *raw == '[')
            text_printf(&text, "%s+", basename(profile_string(judge->profile, frame->module)));
        else
            name_short(raw, &text);
        normalize(&text);
        *name =
            intern_key(&judge->spellings, intern_add(&judge->spellings, text.data, text.length));
    }
    return *name;
}

static bool is_plumbing(const char *name)
{
    const struct known_program *program;
    for (size_t i = 0; (program = known_program(i)); i++)
        if (program->wrappers && pattern_matches_name(program->wrappers, name))
            return true;
    return false;
}

/* As in "queue.py:get". */
static const char *script_name(struct judge *judge, const struct frame *frame)
{
    AUTO_FREE char *name = xasprintf("%s:%s", basename(profile_string(judge->profile, frame->file)),
                                     profile_string(judge->profile, frame->name));
    return intern_key(&judge->spellings, intern_add(&judge->spellings, name, strlen(name)));
}

/* Inlined frames are left out, so that debug files do not change who calls whom. */
static void list_names(struct judge *judge, uint32_t node)
{
    const struct profile *profile = judge->profile;
    judge->names.count = judge->scripts.count = 0;
    for (; node != NO_NODE; node = profile_node(profile, node)->parent) {
        const struct frame *frame = profile_frame(profile, profile_node(profile, node)->frame);
        if (!(frame->flags & (FRAME_INLINED | FRAME_KERNEL)))
            VEC_PUSH(judge->names, short_name(judge, frame));
        if (frame_is_scripts(profile, frame))
            VEC_PUSH(judge->scripts, script_name(judge, frame));
    }
    /* An old gdb goes on beyond a thread's start. */
    frame_names *names = &judge->names;
    if (names->count > 1 && strcmp(names->items[names->count - 1], "??") == 0 &&
        pattern_matches_name("clone", names->items[names->count - 2]))
        names->count--;
}

static uint32_t programs_with_sign(const char *name)
{
    uint32_t found = 0;
    const struct known_program *program;
    for (size_t i = 0; (program = known_program(i)); i++) {
        assert(i < 32); /* each has a bit in `found` */
        if (!program->signs || pattern_matches_name(program->signs, name))
            found |= 1U << i;
    }
    return found;
}

/* Programs are recognised by process, as a helper thread's own stack may have none of their signs.
 */
static void recognize_programs(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    AUTO_FREE uint32_t *by_frame = xcalloc(profile->frames.count, sizeof(*by_frame));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        uint32_t *programs =
            intern_slot(&judge->programs, &tally->context.process, sizeof(uint32_t), NULL);
        if (!*programs)
            *programs = programs_with_sign(profile_string(profile, tally->context.process));
        if (tally->context.state == STATE_RUNNING && profile->tallies.count > MOST_SIBLINGS)
            continue;
        for (uint32_t node = tally->node; node != NO_NODE;
             node = profile_node(profile, node)->parent) {
            uint32_t place = profile_node(profile, node)->frame;
            const struct frame *frame = profile_frame(profile, place);
            if (!by_frame[place])
                by_frame[place] =
                    programs_with_sign(short_name(judge, frame)) |
                    programs_with_sign(basename(profile_string(profile, frame->module)));
            *programs |= by_frame[place];
        }
    }
}

/* A dump does not mark a truncated stack, so a whole one is known by its outermost frame. */
static bool is_whole(const frame_names *names)
{
    return names->count &&
           pattern_matches_name(
               "clone*|__clone*|__GI___clone*|thread_start|start_thread|_start|main|libc.so*|libc-2*|*.main|*.goexit*|*.Thread.run",
               names->items[names->count - 1]);
}

/* Fills `stack` with `names` and the made-up frames that activity_rules.h describes. */
static void make_up_stack(struct judge *judge, const struct situation *situation,
                          struct sleep sleep)
{
    const frame_names *names = &judge->names;
    judge->stack.count = 0;
    VEC_PUSH(judge->stack, sleep.kind);
    if (situation->wait_kind == WAIT_SERVER_LOCK)
        VEC_PUSH(judge->stack, profile_string(judge->profile, situation->wait_name));
    for (size_t i = sleep.frames; i < names->count; i++)
        VEC_PUSH(judge->stack, names->items[i]);
    if (situation->is_in_statement)
        VEC_PUSH(judge->stack, "(statement)");
    if (situation->state == STATE_UNKNOWN)
        VEC_PUSH(judge->stack, "(dump)");
    for (size_t i = 0; i < sleep.frames; i++)
        if (strstr(names->items[i], "timedwait") || strstr(names->items[i], "clockwait"))
            VEC_PUSH(judge->stack, "(timed)");
    if (situation->event)
        VEC_PUSH(judge->stack, profile_string(judge->profile, situation->event));
    for (size_t i = 0; i < COUNT_OF(evidence_frames); i++)
        if (situation->evidence >> i & 1)
            VEC_PUSH(judge->stack, evidence_frames[i]);
    if (names->count && strcmp(names->items[0], "[io_uring]") == 0)
        VEC_PUSH(judge->stack, "(io worker)");
    if (names->count > sleep.frames && names->count - sleep.frames <= SHALLOW && is_whole(names))
        VEC_PUSH(judge->stack, "(shallow)");
    if (judge->scripts.count)
        VEC_PUSH(judge->stack, "(script)");
    VEC_FOR (name, judge->scripts)
        VEC_PUSH(judge->stack, *name);
}

/* Of the stack in `names`. */
static struct sleeper describe_sleeper(struct judge *judge, const struct tally *tally,
                                       struct sleep sleep)
{
    const frame_names *names = &judge->names;
    uint64_t samples = tally->node == NO_NODE ? 0 : judge->at_node[tally->node],
             rounds = judge->profile->rounds;
    struct sleeper sleeper = {tally->context.process, sleep.kind, .is_whole = is_whole(names),
                              .is_lasting = samples * LASTING_ONE_IN >= rounds,
                              .is_alone = samples <= MAX(rounds, 1)};
    for (size_t i = names->count; i-- > sleep.frames;) {
        enum { UNKNOWN, PLUMBING, OWN };
        uint8_t *class =
            intern_slot(&judge->spellings, names->items[i], strlen(names->items[i]), NULL);
        if (*class == UNKNOWN)
            *class = is_plumbing(names->items[i]) ? PLUMBING : OWN;
        if (*class == OWN)
            VEC_PUSH(sleeper.own, names->items[i]);
        sleeper.is_on_channel |= pattern_matches_name(
            "*::mpsc::*::recv*|*::mpmc::*::recv*|crossbeam*::recv*", names->items[i]);
    }
    return sleeper;
}

static void list_sleepers(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    judge->at_node = profile_self_counts(profile);
    AUTO_FREE bool *is_listed = xcalloc(profile->nodes.count, sizeof(*is_listed));
    for (uint32_t id = 0; id < profile->tallies.count && judge->sleepers.count < MOST_SIBLINGS;
         id++) {
        const struct tally *tally = profile_tally(profile, id);
        if (tally->context.state == STATE_RUNNING || tally->node == NO_NODE ||
            is_listed[tally->node] ||
            judge->at_node[tally->node] * LASTING_ONE_IN < profile->rounds)
            continue;
        is_listed[tally->node] = true;
        list_names(judge, tally->node);
        struct sleep sleep = sleep_identify(profile, &tally->context, &judge->names);
        if (sleep.kind)
            VEC_PUSH(judge->sleepers, describe_sleeper(judge, tally, sleep));
    }
}

static void add_marks(struct judge *judge, const struct tally *tally, struct sleep sleep)
{
    if (!judge->at_node) {
        list_sleepers(judge);
        list_names(judge, tally->node);
    }
    struct sleeper sleeper = describe_sleeper(judge, tally, sleep);
    marks_add(&sleeper, &judge->sleepers, &judge->stack);
    free(sleeper.own.items);
}

static uint32_t programs_of(struct judge *judge, uint32_t process)
{
    return judge->shared_programs
               ? *judge->shared_programs
               : *(uint32_t *)intern_slot(&judge->programs, &process, sizeof(process), NULL);
}

static struct verdict apply_rules(struct judge *judge, const struct tally *tally,
                                  struct sleep sleep)
{
    uint32_t programs = programs_of(judge, tally->context.process);
    bool has_marks = false;
    const struct known_program *program;
    for (size_t i = 0; (program = known_program(i)); i++) {
        if (!(programs >> i & 1))
            continue;
        if (program->is_general && !has_marks)
            add_marks(judge, tally, sleep);
        has_marks |= program->is_general;
        for (const struct activity_rule *rule = program->rules; rule && rule->pattern; rule++)
            if (pattern_matches_stack(rule->pattern, judge->stack.items, judge->stack.count))
                return rule->verdict;
    }
    return (struct verdict)UNEXPLAINED;
}

static struct verdict decide(struct judge *judge, const struct tally *tally,
                             const struct situation *situation)
{
    list_names(judge, situation->node);
    struct sleep sleep = sleep_identify(judge->profile, &tally->context, &judge->names);
    if (!sleep.kind)
        return (struct verdict){.activity = ACTIVITY_RUNNING};
    make_up_stack(judge, situation, sleep);
    struct verdict verdict = apply_rules(judge, tally, sleep);
    if (verdict.cause || verdict.is_expected || verdict.activity == ACTIVITY_IDLE)
        return verdict;
    /* Whatever the wait is for, either of these makes it a stall. */
    return situation->evidence & EVIDENCE_NO_WAKER ? (struct verdict)ON_LOCK(CAUSE_NO_WAKER)
           : situation->evidence & EVIDENCE_UNREAD ? (struct verdict)WHILE_UNREAD("something else")
                                                   : verdict;
}

static struct verdict judge_tally(struct judge *judge, const struct tally *tally)
{
    const struct context *context = &tally->context;
    /* Only the capture can tell whether a running thread had a CPU. */
    if (context->state == STATE_RUNNING ||
        (context->state == STATE_UNKNOWN && context->activity == ACTIVITY_CPU))
        return (struct verdict){.activity = activity_is_running(context->activity)
                                                ? context->activity
                                                : ACTIVITY_RUNNING};
    const struct wait *wait = profile_wait(judge->profile, context->wait);
    const struct session *session = profile_session(judge->profile, context->session);
    struct situation situation = {tally->node,
                                  context->process,
                                  context->state,
                                  context->syscall,
                                  wait->object.kind,
                                  wait->object.name,
                                  session->flags & SESSION_IN_STATEMENT,
                                  session->event,
                                  wait->evidence};
    struct verdict *verdict = intern_slot(&judge->verdicts, &situation, sizeof(situation), NULL);
    if (!verdict->activity)
        *verdict = decide(judge, tally, &situation);
    return *verdict;
}

static void judge_init(struct judge *judge, const struct profile *profile)
{
    *judge = (struct judge){.profile = profile};
    intern_init(&judge->short_names, sizeof(char *));
    intern_init(&judge->spellings, sizeof(uint8_t));
    intern_init(&judge->programs, sizeof(uint32_t));
    intern_init(&judge->verdicts, sizeof(struct verdict));
}

static void judge_deinit(struct judge *judge)
{
    VEC_FOR (sleeper, judge->sleepers)
        free(sleeper->own.items);
    free(judge->sleepers.items);
    free(judge->at_node);
    intern_deinit(&judge->spellings);
    free(judge->names.items);
    free(judge->scripts.items);
    free(judge->stack.items);
    intern_deinit(&judge->short_names);
    intern_deinit(&judge->programs);
    intern_deinit(&judge->verdicts);
}

struct verdict *activity_judge_more(const struct profile *profile, uint32_t *programs)
{
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, profile);
    recognize_programs(&judge);
    judge.shared_programs = programs;
    for (uint32_t id = 0; programs && id < judge.programs.count; id++)
        *programs |= *(const uint32_t *)intern_value(&judge.programs, id);
    struct verdict *verdicts = xcalloc(profile->tallies.count, sizeof(*verdicts));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        verdicts[id] = judge_tally(&judge, profile_tally(profile, id));
    return verdicts;
}

struct verdict *activity_judge(const struct profile *profile)
{
    return activity_judge_more(profile, NULL);
}

uint32_t activity_programs(const struct profile *profile)
{
    uint32_t programs = 0;
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, profile);
    recognize_programs(&judge);
    for (uint32_t id = 0; id < judge.programs.count; id++)
        programs |= *(const uint32_t *)intern_value(&judge.programs, id);
    return programs;
}

bool activity_is_event_loop(uint32_t programs)
{
    for (size_t i = 0; known_program(i); i++)
        if ((programs >> i & 1) && known_program(i)->is_event_loop)
            return true;
    return false;
}

const struct ending *activity_ending(uint32_t programs, bool is_by_process)
{
    for (size_t i = 0; known_program(i); i++)
        if ((programs >> i & 1) && known_program(i)->ending.before_id &&
            known_program(i)->ending.is_by_process == is_by_process)
            return &known_program(i)->ending;
    return NULL;
}

const char *activity_remark(const struct profile *profile, uint32_t programs, uint32_t node)
{
    AUTO_FREE frame_names names = {0};
    for (; node != NO_NODE; node = profile_node(profile, node)->parent)
        VEC_PUSH(names, profile_frame_name(profile, profile_node(profile, node)->frame));
    for (size_t i = 0; known_program(i); i++)
        for (const struct remark *remark = known_program(i)->remarks;
             (programs >> i & 1) && remark && remark->pattern; remark++)
            if (pattern_matches_stack(remark->pattern, names.items, names.count))
                return remark->text;
    return NULL;
}

bool activity_name_tells_nothing(const char *name)
{
    return is_plumbing(name + (*name == '<')) || strstr(name, "+0x") || *name == '[' ||
           strcmp(name, "??") == 0;
}

bool activity_cause_follows(const char *follower, const char *leader)
{
    const struct known_program *program;
    for (size_t i = 0; (program = known_program(i)); i++)
        for (const struct cause_link *link = program->links; link && link->follower; link++)
            if (strcmp(link->follower, follower) == 0 && pattern_matches_name(link->leader, leader))
                return true;
    return false;
}

void activity_spell_place(const struct profile *profile, const struct tally *tally,
                          struct text *text)
{
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, profile);
    list_names(&judge, tally->node);
    size_t place = sleep_identify(profile, &tally->context, &judge.names).frames;
    while (place < judge.names.count && activity_name_tells_nothing(judge.names.items[place]))
        place++;
    text_add_clean(text, place < judge.names.count ? judge.names.items[place] : "");
}
