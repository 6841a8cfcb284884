#include "target/sockets.h"

#include "target/procfs.h"
#include "util/clock.h"
#include "util/parse.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* The kernel walks all its sockets for a table, so one is read seldom, and only so far. */
#define TABLE_LIFE SECOND
enum { MOST_ROWS = 50000, MOST_KNOWN = 4 * MOST_ROWS };

struct table {
    const char *protocol, *file;
    const char *shown;
    int family;
};

static const struct table tables[] = {{"TCPv6", "tcp6", "TCP", AF_INET6},
                                      {"TCP", "tcp", "TCP", AF_INET},
                                      {"UDPv6", "udp6", "UDP", AF_INET6},
                                      {"UDP", "udp", "UDP", AF_INET},
                                      {"UNIX", "unix", "Unix socket", AF_UNIX}};

void sockets_init(struct sockets *sockets)
{
    intern_init(&sockets->descriptions, 0);
    intern_init(&sockets->known, sizeof(uint32_t));
    intern_init(&sockets->read_at, sizeof(int64_t));
}

void sockets_deinit(struct sockets *sockets)
{
    intern_deinit(&sockets->descriptions);
    intern_deinit(&sockets->known);
    intern_deinit(&sockets->read_at);
}

/* The address is printed as 32-bit words in the host's order. One with port 0 is no address. */
static void add_endpoint(struct text *text, const char *before, const char *field, int family)
{
    uint32_t words[4] = {0};
    size_t count = family == AF_INET ? 1 : 4;
    const char *rest = field + strcspn(field, ":");
    uint64_t number;
    if ((size_t)(rest - field) != 8 * count || !*rest++ || !scan_number(&rest, 16, &number) ||
        !number)
        return;
    for (size_t i = 0; i < count; i++) {
        char digits[9] = {0};
        words[i] = (uint32_t)strtoul(memcpy(digits, field + 8 * i, 8), NULL, 16);
    }
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(family, words, address, sizeof(address));
    text_printf(text, family == AF_INET ? "%s%s:%" PRIu64 : "%s[%s]:%" PRIu64, before, address,
                number);
}

static void take_row(struct sockets *sockets, const struct table *table, char *row)
{
    enum { LOCAL = 1, REMOTE = 2, UNIX_INODE = 6, INET_INODE = 9 };
    size_t last = table->family == AF_UNIX ? UNIX_INODE : INET_INODE;
    char *fields[INET_INODE + 1], *rest = NULL;
    for (size_t i = 0; i <= last; i++)
        if (!(fields[i] = strtok_r(i ? NULL : row, " \n", &rest)))
            return;
    uint64_t inode;
    if (parse_count(fields[last], UINT64_MAX, &inode) || !inode)
        return;

    AUTO_FREE struct text text = {0};
    if (table->family != AF_UNIX) {
        text_add(&text, table->shown);
        add_endpoint(&text, " ", fields[LOCAL], table->family);
        add_endpoint(&text, " -> ", fields[REMOTE], table->family);
    } else if (rest && *rest && *rest != '\n') {
        text_printf(&text, "%s %.*s", table->shown, (int)strcspn(rest, "\n"), rest);
    } else {
        text_printf(&text, "socket:[%" PRIu64 "]", inode);
    }
    /* A socket's path can hold a line break, and so forge rows; but not one that came before. */
    bool added;
    uint32_t *known = intern_slot(&sockets->known, &inode, sizeof(inode), &added);
    if (added)
        *known = intern_add(&sockets->descriptions, text.data, text.length);
}

static void read_table(struct sockets *sockets, const struct table *table, pid_t tid)
{
    struct stat space = {0};
    AUTO_FREE char *path = xasprintf("%s/%d/ns/net", procfs_root, tid);
    stat(path, &space);
    uint64_t key[] = {space.st_ino, (uint64_t)(table - tables)};
    int64_t *read_at = intern_slot(&sockets->read_at, key, sizeof(key), NULL);
    if (*read_at && clock_now() - *read_at < TABLE_LIFE)
        return;
    *read_at = clock_now();

    int fd = procfs_open(O_RDONLY, "%d/net/%s", tid, table->file);
    FILE *rows = fd < 0 ? NULL : fdopen(fd, "r");
    if (!rows) {
        close_descriptor(&fd);
        return;
    }
    char row[512];
    for (int i = 0; i < MOST_ROWS && fgets(row, sizeof(row), rows); i++)
        take_row(sockets, table, row);
    fclose(rows);
}

const char *sockets_describe(struct sockets *sockets, pid_t tid, int fd, const char *link)
{
    static const char prefix[] = "socket:[";
    const char *digits = starts_with(link, prefix) ? link + strlen(prefix) : "";
    uint64_t inode;
    if (!scan_number(&digits, 10, &inode))
        return link;
    if (sockets->known.count > MOST_KNOWN)
        sockets_deinit(sockets);

    if (intern_find(&sockets->known, &inode, sizeof(inode)) == INTERN_NONE) {
        char protocol[32] = "";
        AUTO_FREE char *path = xasprintf("%s/%d/fd/%d", procfs_root, tid, fd);
        getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
        const struct table *table = tables;
        while (table < tables + COUNT_OF(tables) && !starts_with(protocol, table->protocol))
            table++;
        if (table < tables + COUNT_OF(tables))
            read_table(sockets, table, tid);
    }
    uint32_t id = intern_find(&sockets->known, &inode, sizeof(inode));
    return id == INTERN_NONE
               ? link
               : intern_key(&sockets->descriptions, *(uint32_t *)intern_value(&sockets->known, id));
}
