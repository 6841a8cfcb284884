#include "store/common.h"

#include "util/clock.h"

/* A thread stands still if it stays in one place for so many rounds, and for so long. */
#define STILL_ROUNDS 3.0
#define STILL_TIME (0.8 * SECOND)

void store_fail(struct store *store, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *cause = xvasprintf(format, args);
    va_end(args);
    if (!store->failed)
        fail(store->error, "%s: %s", store->purpose, cause);
    store->failed = true;
}

struct packed pack_numbers(const uint32_t *numbers, size_t count)
{
    struct packed packed = {0};
    for (size_t place = 0; place < count; place++) {
        if (!numbers[place])
            continue;
        uint64_t value = (numbers[place] - UINT64_C(1)) * PACK_MOST_NUMBERS + place;
        for (; value >= 0x80; value >>= 7)
            packed.bytes[packed.size++] = (unsigned char)(value | 0x80);
        packed.bytes[packed.size++] = (unsigned char)value;
    }
    return packed;
}

bool unpack_numbers(const void *packed, size_t size, uint32_t *numbers, size_t count)
{
    const unsigned char *bytes = packed;
    memset(numbers, 0, count * sizeof(*numbers));
    uint64_t value = 0;
    for (size_t at = 0, shift = 0; at < size; at++) {
        value |= (uint64_t)(bytes[at] & 0x7f) << shift;
        if (shift > 35 || value % PACK_MOST_NUMBERS >= count)
            return false;
        shift = bytes[at] & 0x80 ? shift + 7 : 0;
        if (shift == 0) {
            numbers[value % PACK_MOST_NUMBERS] = (uint32_t)(value / PACK_MOST_NUMBERS + 1);
            value = 0;
        }
    }
    return true;
}

static void spread_evenly(struct count *count, uint64_t rounds, const struct batching *batching)
{
    uint64_t each = rounds ? count->samples / rounds : 0;
    for (size_t i = 0; i < BATCHES; i++)
        count->batches[i] = (uint32_t)(each * batching->rounds[i]);
    if (!rounds)
        count->batches[0] = (uint32_t)count->samples;
}

struct packed pack_batches(const struct count *count, uint64_t rounds,
                           const struct batching *batching)
{
    struct count even = *count;
    spread_evenly(&even, rounds, batching);
    return memcmp(&even, count, sizeof(even)) == 0 ? (struct packed){0}
                                                   : pack_numbers(count->batches, BATCHES);
}

bool unpack_batches(const void *packed, size_t size, struct count *count, uint64_t rounds,
                    const struct batching *batching)
{
    if (size)
        return unpack_numbers(packed, size, count->batches, BATCHES);
    spread_evenly(count, rounds, batching);
    return true;
}

unsigned outline_cpu(const struct run *run, uint64_t samples, uint64_t persistence)
{
    double mean_stay = 1 + (double)persistence / (double)MAX(samples, 1),
           still =
               MAX(STILL_ROUNDS, STILL_TIME * (double)run->rounds / (double)MAX(run->elapsed, 1));
    return mean_stay >= still ? 0 : CPU_UNKNOWN;
}

uint32_t outline_running_tally(struct profile *profile)
{
    uint32_t node = profile_add_node(profile, NO_NODE, profile_add_label(profile, LABEL_TRUNCATED));
    return profile_add_tally(profile, &(struct tally){{.state = STATE_RUNNING}, node});
}
