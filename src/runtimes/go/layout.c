#include "runtimes/go/layout.h"

#include <stdlib.h>

enum {
    WORD = sizeof(uint64_t),
    MOST_FIELDS = 128,
    LARGEST_SEARCHED = 256 << 20,
    LARGEST_BSS = 8 << 20
};

struct program {
    const struct target *target;
    const struct image *image;
    uint64_t bias;
};

/* A core lacks what is read-only, and a file what the loader has filled in. */
static bool read_program(const struct program *program, uint64_t address, void *buffer, size_t size)
{
    return target_read(program->target, address, buffer, size) == (ssize_t)size ||
           image_read(program->image, address - program->bias, buffer, size);
}

/* The address of the next place after `from` that has those bytes, among the program's data; or 0.
 */
static uint64_t search(const struct program *program, const void *wanted, size_t size,
                       uint64_t from)
{
    VEC_FOR (segment, program->image->segments) {
        uint64_t start = segment->p_vaddr + program->bias;
        size_t length;
        const unsigned char *bytes = image_at(program->image, segment->p_vaddr, &length);
        if (segment->p_type != PT_LOAD || !bytes || from >= start + length ||
            length > LARGEST_SEARCHED)
            continue;
        AUTO_FREE unsigned char *loaded = segment->p_flags & PF_W ? xmalloc(length) : NULL;
        if (loaded && target_read(program->target, start, loaded, length) == (ssize_t)length)
            bytes = loaded;
        size_t skip = from > start ? from - start : 0;
        const unsigned char *found = memmem(bytes + skip, length - skip, wanted, size);
        if (found)
            return start + (uint64_t)(found - bytes);
    }
    return 0;
}

/* A field is its name, its type and its offset. A name has a byte of flags and a length. */
static bool read_field(const struct program *program, uint64_t address, char name[static 64],
                       uint64_t *offset)
{
    uint64_t field[3];
    uint8_t head[2];
    if (!read_program(program, address, field, sizeof(field)) ||
        !read_program(program, field[0], head, sizeof(head)) || head[1] >= 64 ||
        !read_program(program, field[0] + sizeof(head), name, head[1]))
        return false;
    name[head[1]] = '\0';
    *offset = field[2];
    return true;
}

/* `middle` is one of the fields, of which the first is the stack. */
static bool read_fields(const struct program *program, uint64_t middle, struct go_layout *layout)
{
    struct {
        const char *name;
        uint64_t *offset;
    } wanted[] = {{"atomicstatus", &layout->status}, {"goid", &layout->id},
                  {"waitreason", &layout->reason},   {"waitsince", &layout->waits_since},
                  {"trackingSeq", &layout->turns},   {"gopc", &layout->created_at},
                  {"syscallsp", &layout->call_sp},   {"syscallpc", &layout->call_pc}};
    char name[64];
    uint64_t first = middle, offset = 1;
    while (middle - first < UINT64_C(3) * WORD * MOST_FIELDS &&
           read_field(program, first, name, &offset) && offset)
        first -= UINT64_C(3) * WORD;
    size_t found = 0;
    bool is_sound = !offset && strcmp(name, "stack") == 0;
    for (uint64_t i = 0; is_sound && i < MOST_FIELDS && found < COUNT_OF(wanted) &&
                         read_field(program, first + i * 3 * WORD, name, &offset);
         i++) {
        is_sound = strcmp(name, "sched") != 0 || offset == GO_SAVED_SP;
        for (size_t j = 0; j < COUNT_OF(wanted) && offset <= GO_LARGEST_RECORD - WORD; j++)
            if (strcmp(name, wanted[j].name) == 0) {
                *wanted[j].offset = offset;
                layout->size = offset + WORD;
                found++;
            }
    }
    return is_sound && found == COUNT_OF(wanted);
}

bool go_find_fields(const struct space *space, const struct code *code, struct go_layout *layout)
{
    static const char name[] = "\0\014atomicstatus";
    const struct program program = {space->target, code->module->image, code->bias};
    for (uint64_t at = 0; (at = search(&program, name, sizeof(name) - 1, at + 1));)
        for (uint64_t field = 0; (field = search(&program, &at, sizeof(at), field + 1));)
            if (read_fields(&program, field, layout))
                return true;
    return false;
}

/* `words` are pairs of an address and a length. The list has always begun with these two. */
static void try_reasons(const struct program *program, const uint64_t *words, size_t count,
                        struct go_layout *layout)
{
    char second[sizeof("IO wait")] = "";
    if (count < 6 || words[1] || words[3] != strlen("GC assist marking") ||
        words[5] != strlen("IO wait") || !read_program(program, words[4], second, words[5]) ||
        strcmp(second, "IO wait") != 0)
        return;
    for (size_t i = 0;
         i < MIN(count / 2, GO_MOST_REASONS) && words[2 * i + 1] < sizeof(*layout->reasons); i++)
        read_program(program, words[2 * i], layout->reasons[i], words[2 * i + 1]);
}

/* A slice is an address, a length and a capacity. A goroutine's record points to itself, and the
 * main one is the first. */
static bool lists_goroutines(const struct target *target, const struct go_layout *layout,
                             const uint64_t *slice)
{
    if (!slice[1] || slice[1] > slice[2] || slice[2] > GO_MOST_GOROUTINES ||
        slice[0] < GO_MOST_GOROUTINES || slice[0] % WORD)
        return false;
    uint64_t first = target_word(target, slice[0]),
             last = target_word(target, slice[0] + (slice[1] - 1) * WORD);
    return first && target_word(target, first + GO_SAVED_SELF) == first &&
           target_word(target, first + layout->id) == 1 && last &&
           target_word(target, last + GO_SAVED_SELF) == last &&
           (slice[1] == slice[2] || !target_word(target, slice[0] + slice[1] * WORD));
}

void go_find_goroutines(const struct target *target, const struct image *image, uint64_t bias,
                        struct go_layout *layout)
{
    const struct program program = {target, image, bias};
    uint64_t capacity = 0;
    VEC_FOR (segment, image->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
            segment->p_memsz <= segment->p_filesz || segment->p_filesz > LARGEST_SEARCHED)
            continue;
        uint64_t start = (segment->p_vaddr + bias + WORD - 1) / WORD * WORD,
                 size = MIN(segment->p_memsz, segment->p_filesz + LARGEST_BSS);
        AUTO_FREE uint64_t *words = xmalloc(size);
        ssize_t length = target_read(target, start, words, size);
        size_t count = (size_t)MAX(length, 0) / WORD;
        for (size_t i = 0; i + 3 <= count; i++) {
            if (i * WORD < segment->p_filesz) {
                try_reasons(&program, words + i, count - i, layout);
            } else if (words[i + 2] > capacity && lists_goroutines(target, layout, words + i)) {
                /* The collector has a copy while it works, with no room to spare. */
                layout->all = start + i * WORD;
                capacity = words[i + 2];
            }
        }
    }
}
