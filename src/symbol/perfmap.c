#include "symbol/perfmap.h"

#include "util/alloc.h"
#include "util/intern.h"
#include "util/parse.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Longer functions and lines are passed over, and so is all after the last link. */
enum { BLOCK_BITS = 13, LONGEST_FUNCTION = 16 << 20, LONGEST_LINE = 65536, MOST_LINKS = 1 << 22 };
#define LARGEST_FILE (1L << 30)

/* Each block of addresses has a list of the functions that touch it, newest first. */
struct link {
    uint64_t start;
    uint32_t size, name;
    uint32_t next; /* an index plus one, or 0 */
};

struct perfmap {
    struct intern names, blocks;
    VEC(struct link) links;
    ino_t inode;
    off_t read; /* how much of the file has been taken in */
};

struct perfmap *perfmap_create(void)
{
    struct perfmap *map = xcalloc(1, sizeof(*map));
    intern_init(&map->blocks, sizeof(uint32_t));
    return map;
}

static void forget(struct perfmap *map)
{
    intern_deinit(&map->names);
    intern_deinit(&map->blocks);
    map->links.count = 0;
    map->read = 0;
}

void perfmap_destroy(struct perfmap *map)
{
    if (!map)
        return;
    forget(map);
    free(map->links.items);
    free(map);
}

static void add_line(struct perfmap *map, const char *line)
{
    uint64_t start, size;
    if (!scan_number(&line, 16, &start) || !scan_number(&line, 16, &size) || !size ||
        size > LONGEST_FUNCTION || start + size < start || map->links.count >= MOST_LINKS)
        return;
    size_t blanks = strspn(line, " \t"), length = strcspn(line + blanks, "\r");
    if (!blanks || !length)
        return;
    uint32_t name = intern_add(&map->names, line + blanks, length);
    for (uint64_t block = start >> BLOCK_BITS; block <= (start + size - 1) >> BLOCK_BITS; block++) {
        uint32_t *head = intern_slot(&map->blocks, &block, sizeof(block), NULL);
        VEC_PUSH(map->links, (struct link){start, (uint32_t)size, name, *head});
        *head = (uint32_t)map->links.count;
    }
}

/* A line counts once it has its newline: the writer may be in the middle of it. */
static void read_lines(struct perfmap *map, int fd, off_t end_of_file)
{
    AUTO_FREE char *block = xmalloc(LONGEST_LINE);
    while (map->read < end_of_file) {
        ssize_t size = pread(fd, block, LONGEST_LINE, map->read);
        char *line = block, *end;
        for (; size > 0 && (end = memchr(line, '\n', (size_t)(block + size - line)));
             line = end + 1) {
            *end = '\0';
            add_line(map, line);
        }
        if (line == block && size < LONGEST_LINE)
            return;
        map->read += line == block ? size : line - block;
    }
}

void perfmap_update(struct perfmap *map, int fd)
{
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return;
    if (info.st_ino != map->inode || info.st_size < map->read)
        forget(map);
    map->inode = info.st_ino;
    read_lines(map, fd, MIN(info.st_size, LARGEST_FILE));
}

const char *perfmap_find(const struct perfmap *map, uint64_t address)
{
    uint64_t block = address >> BLOCK_BITS;
    uint32_t id = intern_find(&map->blocks, &block, sizeof(block));
    uint32_t next = id == INTERN_NONE ? 0 : *(uint32_t *)intern_value(&map->blocks, id);
    while (next) {
        const struct link *link = &map->links.items[next - 1];
        if (address - link->start < link->size)
            return intern_key(&map->names, link->name);
        next = link->next;
    }
    return NULL;
}
