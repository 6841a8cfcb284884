/* Puts the stacks that a reader finds into a profile, and holds them to the limits. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

#define BUILDER_DEEPEST_STACK 100000
#define BUILDER_MOST_SAMPLES UINT64_C(1000000000000000)
#define BUILDER_MOST_NODES 10000000
#define BUILDER_MOST_NAME_BYTES (1 << 30)

/* A piece of a line. */
struct span {
    const char *start;
    size_t length;
};
#define SPAN(from, to) ((struct span){(from), (size_t)((to) - (from))})

/* What a line says of a frame. Any of it can be missing. */
struct frame_text {
    struct span name, module, file;
    uint64_t address, line;
};

struct path_step {
    uint32_t node, frame;
};

/* What a thread was last seen to do. */
struct thread_record {
    uint64_t round;  /* plus one */
    uint64_t streak; /* the rounds for which it has had this stack */
    uint32_t node;
};

struct builder {
    struct profile *profile;
    struct error *error; /* borrowed */
    unsigned lacks;      /* the facts that some sample came without */
    bool keep_ids, has_lines;
    bool failed, is_over_limit;
    bool has_frames; /* some sample had one */

    /* The sample that is being read. */
    struct context context;
    frame_list stack; /* innermost first */
    bool open;        /* there is such a sample */
    bool truncated;

    VEC(struct path_step) last; /* the previous stack, from its root */
    uint32_t last_name;
    size_t name_bytes;                 /* of all distinct names, which have a limit */
    struct intern seen;                /* for each thread, its struct thread_record */
    struct thread_record *last_thread; /* of the thread that was met last */
    bool round_open;                   /* some thread has been met in this round */
};

void builder_init(struct builder *builder, struct profile *profile, bool keep_ids,
                  struct error *error);
void builder_deinit(struct builder *builder);

/* Refuses the file, unless that has been done already. */
void builder_fail(struct builder *builder, const char *format, ...) PRINTF_LIKE(2, 3);

uint32_t builder_string(struct builder *builder, struct span span);
/* A frame with no name is called [module], or failing that ??. */
uint32_t builder_frame(struct builder *builder, const struct frame_text *text);

/* Ends the sample before, with a count of 1, and starts another. Ids are 0 if they are unknown. */
void builder_begin(struct builder *builder, uint64_t pid, uint64_t tid, struct span name);
void builder_begin_unnamed(struct builder *builder);
/* Adds the next frame outwards. The second does nothing if no sample is open. */
void builder_push(struct builder *builder, uint32_t frame);
void builder_push_text(struct builder *builder, const struct frame_text *text);
/* Gives the last frame its file and line, unless it has them. */
void builder_locate(struct builder *builder, struct span file, uint64_t line);
/* The node of the frames so far. */
uint32_t builder_stack(struct builder *builder);
/* Does nothing if no sample is open. A count of 0 drops it. */
void builder_end(struct builder *builder, uint64_t count);

/* For a sample that its reader has put together. */
void builder_add(struct builder *builder, struct tally tally, uint64_t count);

/* For dumps of all threads: call between two samples. A thread seen twice starts a new round. */
void builder_meet_thread(struct builder *builder, uint64_t key);
void builder_end_round(struct builder *builder);

/* The count of samples with which the text begins. One that is too large is an error. */
uint64_t builder_count(struct builder *builder, const char *digits);
