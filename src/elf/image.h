/*
 * The bytes of one 64-bit ELF file, from disk or from a process. Nothing in them is trusted.
 * Addresses are the file's own, as nm prints them. Pointers into an image live as long as it does.
 */
#pragma once

#include "target/target.h"

#include <libelf.h>

struct build_id {
    size_t size; /* 0 if there is none */
    unsigned char bytes[64];
};

struct note_kind {
    const char *owner;
    uint32_t type;
};

struct image {
    unsigned char *bytes;
    size_t size;
    Elf *elf; /* NULL if its sections cannot be read */
    VEC(Elf64_Phdr) segments;
    uint64_t entry;     /* where a program starts */
    uint64_t loaded_at; /* for a copy from a process, where its first byte was */
    struct build_id build_id;
    uint64_t build_id_address;
    bool damaged; /* its section headers make no sense */
};

/* These return NULL for what is not such a file. The descriptor is not needed afterwards. */
struct image *image_open(int fd);
struct image *image_from_bytes(const void *bytes, size_t size);
/* Pieces together the file of `mapping` from what is mapped of it. It has no sections. */
struct image *image_from_target(const struct target *target, const struct maps *maps,
                                const struct mapping *mapping);
/* Just the first page of that file, which as a rule has its build id. A core file keeps this. */
struct image *image_header_from_target(const struct target *target, const struct maps *maps,
                                       const struct mapping *mapping);
void image_destroy(struct image *image);

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
bool image_has_note(const struct image *image, struct note_kind kind);
/* The bytes at `address`, with the number of them up to their segment's end; or NULL and 0. */
const unsigned char *image_at(const struct image *image, uint64_t address, size_t *available);
bool image_read(const struct image *image, uint64_t address, void *buffer, size_t size);
/* What to add to the file's addresses, given one mapping of it. */
bool image_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias);

/* A section that has content, or NULL. ".debug_x" also finds ".zdebug_x". */
Elf_Scn *image_section(const struct image *image, const char *name);
const Elf_Data *image_section_data(const struct image *image, const char *name);

bool build_ids_equal(const struct build_id *a, const struct build_id *b);
void build_id_format(const struct build_id *id, struct text *text);

/* From hex digits. Returns false if they are none. */
bool build_id_parse(struct build_id *id, const char *text);
