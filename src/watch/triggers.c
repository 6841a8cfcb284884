#include "watch/triggers.h"

#include "diagnosis/stalls.h"
#include "util/spell.h"

#include <stdlib.h>

void triggers_init(struct triggers *triggers, const when_list *conditions,
                   void (*rename)(const char *raw, struct text *shown))
{
    *triggers =
        (struct triggers){.conditions = conditions, .processes.value_size = sizeof(uint64_t)};
    classifier_init(&triggers->classifier, conditions, rename);
    counter_init(&triggers->counter);
}

void triggers_deinit(struct triggers *triggers)
{
    classifier_deinit(&triggers->classifier);
    counter_deinit(&triggers->counter);
    detector_deinit(&triggers->detector);
    thread_map_deinit(&triggers->processes);
    free(triggers->alarms.items);
}

void triggers_restart(struct triggers *triggers)
{
    classifier_forget(&triggers->classifier);
    detector_interrupt(&triggers->detector);
    memset(triggers->each, 0, sizeof(triggers->each));
    triggers->rounds_with_target = triggers->alarms.count = 0;
    triggers->suspicion = INT64_MAX;
    triggers->has_new_target = false;
}

/* Notices a server that was replaced between two rounds, as none of its processes is left. */
static void note_processes(struct triggers *triggers, const struct profile *profile,
                           const struct moment *moments, size_t count)
{
    bool has_old = !triggers->rounds_with_target++, has_pid = false;
    pid_t last = 0, lowest = INT32_MAX;
    for (size_t i = 0; i < count; i++) {
        pid_t pid = profile_tally(profile, moments[i].tally)->context.pid;
        if (pid == last)
            continue;
        bool is_new;
        thread_map_get(&triggers->processes, last = pid, &is_new);
        has_old |= !is_new;
        has_pid |= pid == triggers->pid;
        lowest = MIN(lowest, pid);
    }
    thread_map_end_round(&triggers->processes);
    triggers->has_new_target = !has_old;
    triggers->pid = has_pid ? triggers->pid : lowest;
}

static void raise_alarm(struct triggers *triggers, struct alarm alarm)
{
    if (alarm.ended - alarm.began >=
        triggers->conditions->items[alarm.condition].length / MICROSECOND)
        VEC_PUSH(triggers->alarms, alarm);
    else
        triggers->suspicion = MIN(triggers->suspicion, alarm.began);
}

static void test(struct triggers *triggers, size_t place, uint64_t threads)
{
    const struct when *when = &triggers->conditions->items[place];
    struct trigger *trigger = &triggers->each[place];
    int64_t now = triggers->counter.to;
    if (when->is_auto) {
        triggers->suspicion = MIN(triggers->suspicion, detector_suspicion(&triggers->detector));
        VEC_FOR (departure, triggers->detector.departures)
            if (!departure->is_over)
                raise_alarm(triggers, (struct alarm){departure->began, departure->ended, place,
                                                     departure->number, departure->category.kind});
    } else if (threads > when->most) {
        trigger->since = trigger->since ? trigger->since : now;
        trigger->rounds++;
        trigger->threads += threads;
        raise_alarm(triggers,
                    (struct alarm){.began = trigger->since, .ended = now, .condition = place});
    } else {
        *trigger = (struct trigger){0};
    }
}

void triggers_take_round(struct triggers *triggers, const struct profile *profile,
                         struct catalog *catalog)
{
    const when_list *conditions = triggers->conditions;
    size_t first = profile->timeline.count, tick = profile->ticks.count - 1;
    while (first && profile->timeline.items[first - 1].tick == tick)
        first--;
    size_t count = profile->timeline.count - first;
    memset(triggers->by_activity, 0, sizeof(triggers->by_activity));
    memset(triggers->by_wait, 0, sizeof(triggers->by_wait));
    if (!count)
        return;
    const struct moment *moments = profile->timeline.items + first;
    note_processes(triggers, profile, moments, count);
    classifier_learn(&triggers->classifier, profile, catalog, &triggers->counter, moments, count);

    uint64_t threads[MOST_CONDITIONS] = {0};
    counter_begin(&triggers->counter, &profile->ticks.items[tick], NULL);
    for (const struct moment *moment = moments; moment < moments + count; moment++) {
        struct sample_class class = classifier_class(&triggers->classifier, moment->tally);
        counter_add(&triggers->counter, class.category, profile_tally(profile, moment->tally),
                    moment);
        triggers->by_activity[class.activity]++;
        triggers->by_wait[class.wait]++;
        for (size_t i = 0; i < conditions->count; i++)
            threads[i] +=
                (conditions->items[i].activities >> class.activity | class.matches >> i) & 1;
    }
    detector_take(&triggers->detector, &triggers->counter);
    triggers->alarms.count = 0;
    triggers->suspicion = INT64_MAX;
    for (size_t i = 0; i < conditions->count; i++)
        test(triggers, i, threads[i]);
}

/* Returns the alarm's own departure; or else the one that began nearest to it; or NULL. */
static const struct departure *departure_of(const struct triggers *triggers,
                                            const struct alarm *alarm)
{
    const struct departure *best = NULL;
    VEC_FOR (departure, triggers->detector.departures) {
        if (departure->number == alarm->departure)
            return departure;
        if (!departure->is_over &&
            (!best || llabs(departure->began - alarm->began) < llabs(best->began - alarm->began)))
            best = departure;
    }
    return best;
}

void triggers_spell_reason(const struct triggers *triggers, const struct alarm *alarm,
                           struct text *text)
{
    const struct when *when = &triggers->conditions->items[alarm->condition];
    const struct trigger *trigger = &triggers->each[alarm->condition];
    const struct departure *departure = departure_of(triggers, alarm);
    if (when->is_auto && departure) {
        stalls_spell(&triggers->counter, departure, text);
        return;
    }
    struct spelled threads = spell_amount((double)trigger->threads / (double)trigger->rounds);
    text_printf(text, "%s thread%s met '", threads.text, strcmp(threads.text, "1") == 0 ? "" : "s");
    text_add_clean(text, when->text);
    text_add_char(text, '\'');
    if (!departure)
        return;
    text_add(text, "; ");
    stalls_spell(&triggers->counter, departure, text);
}
