/* What a program's exported symbols tell of its data. Each of these gives 0 where it is not sure.
 */
#pragma once

#include "arch/accessor.h"
#include "elf/image.h"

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
