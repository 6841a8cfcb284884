/*
 * A benchmark of fixed work on one thread, for the regression gate. Macros make its variants: ALL
 * is the work in percent, and PARSE that of one step, which has a quarter of the time. With ZSTD,
 * the steps compress and decompress; PARSE is then for the latter, whose share an argument prints.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef ALL
#define ALL 100
#endif
#ifndef PARSE
#define PARSE 100
#endif

#ifdef ZSTD
#include <zstd.h>

static char plain[1 << 16], packed[1 << 17], unpacked[1 << 16];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (size_t at = 0; at + 16 < sizeof(plain);)
        at += (size_t)sprintf(plain + at, "%ld row ", random() % 5000);
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    double unpacking = 0, began = now();
    for (int turn = 0, due = 0; turn < 6 * ALL; turn++) {
        size_t size = ZSTD_compressCCtx(packer, packed, sizeof(packed), plain, sizeof(plain), 3);
        double start = argc > 1 ? now() : 0;
        for (due += PARSE; due >= 100; due -= 100)
            ZSTD_decompressDCtx(unpacker, unpacked, sizeof(unpacked), packed, size);
        unpacking += argc > 1 ? now() - start : 0;
    }
    if (argc > 1)
        printf("%.0f\n", 100 * unpacking / (now() - began));
    return 0;
}
#else
static volatile unsigned long sink;

/* Each has a factor of its own, so that no linker folds them into one. */
#define STEP(name, factor)                                                                         \
    static __attribute__((noinline)) void name(unsigned long turns)                                \
    {                                                                                              \
        unsigned long value = sink;                                                                \
        while (turns--)                                                                            \
            value = value * (factor) + (value >> 7);                                               \
        sink = value;                                                                              \
    }
STEP(load, 1000003)
STEP(parse, 1000033)
STEP(sort, 1000037)
STEP(store, 1000039)

static __attribute__((noinline)) void handle(void)
{
    load(100000);
    parse(1000UL * PARSE);
    sort(100000);
    store(100000);
    sink++;
}

int main(void)
{
    for (int turn = 0; turn < 5 * ALL; turn++)
        handle();
    return 0;
}
#endif
