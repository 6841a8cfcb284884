/* What a program's exports tell of its data. Each of these gives 0 where it is not sure. */
#pragma once

#include "arch/accessor.h"
#include "unwind/walk.h"

uint64_t export_address(const struct image *image, const char *name);
/* The value at the start of an object, given the name of its class's table of virtual functions. */
uint64_t export_class(const struct image *image, const char *table);
/* How far a thread-local variable is from the thread pointer. */
int64_t export_thread_local(const struct image *image, const char *name);
struct accessor export_accessor(const struct image *image, const char *name);

/* The offset from that root, if the origin is that and no more. */
int64_t origin_offset(const struct origin *origin, unsigned root);
/* For an accessor that reads just one field of that size: its offset from that root. */
int64_t export_only_field(const struct image *image, const char *name, unsigned root,
                          unsigned size);

/* How far out from a sleep a function can be that tells what the sleep is for. */
enum { FRAMES_NEAR_SLEEP = 8 };
/* The symbol of a frame's function as the file spells it, or "". */
const char *frame_symbol(const struct walk_frame *frame);

struct server;
/* What a function of the server's returns for those arguments; see evaluate.h. `function` is an
 * address in the program, or 0. Returns false if that cannot be told. */
bool export_evaluate(const struct server *server, uint64_t function, uint64_t first,
                     uint64_t second, uint64_t *result);
