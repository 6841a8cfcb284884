#include "store/clickhouse/address.h"

#include "util/clock.h"
#include "util/parse.h"
#include "util/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
enum { LONGEST_NAME = 128, LONGEST_PASSWORD = 4096 };

bool address_is_plain_name(const char *name)
{
    return *name && strlen(name) <= LONGEST_NAME && !name[strspn(name, LETTERS_AND_DIGITS "_-")];
}

/* An @ after HOST[:PORT]/ begins a selector. Any other may follow a user and a password. */
bool address_is_safe_to_show(const char *url, struct error *error)
{
    const char *rest = strstr(url, "://") + 3, *at = strchr(rest, '@');
    size_t length = at ? (size_t)(at - rest) : strlen(rest);
    const char *slash = memchr(rest, '/', length), *colon = memchr(rest, ':', length);
    bool is_selector =
        slash && (!colon || *rest == '[' || colon + 1 + strspn(colon + 1, "0123456789") == slash);
    return ((!at || is_selector) && !memchr(rest, '?', length)) ||
           fail_usage(
               error,
               "a ClickHouse URL takes no user, password or parameters; set PMP_CLICKHOUSE_USER, and "
               "PMP_CLICKHOUSE_PASSWORD or PMP_CLICKHOUSE_PASSWORD_FILE");
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The password is the file's first line, without a byte order mark or a line end. */
static bool read_password(struct address *address, const char *path, struct error *error)
{
    char line[LONGEST_PASSWORD + 2] = "";
    FILE *file = fopen(path, "re");
    bool is_read = file && (fgets(line, sizeof(line), file) || !ferror(file));
    int cause = errno;
    if (file)
        fclose(file);
    if (!is_read)
        return fail(error, "PMP_CLICKHOUSE_PASSWORD_FILE: cannot read %s: %s", path,
                    strerror(cause));
    line[strcspn(line, "\r\n")] = '\0';
    if (strlen(line) > LONGEST_PASSWORD)
        return fail(error, "PMP_CLICKHOUSE_PASSWORD_FILE: its line is over %d bytes",
                    LONGEST_PASSWORD);
    address->password = xstrdup(line + (starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
    return true;
}

static bool read_environment(struct address *address, struct error *error)
{
    const char *user = setting("PMP_CLICKHOUSE_USER"),
               *password = setting("PMP_CLICKHOUSE_PASSWORD"),
               *file = setting("PMP_CLICKHOUSE_PASSWORD_FILE"),
               *timeout = setting("PMP_CLICKHOUSE_TIMEOUT");
    address->authorities = setting("PMP_CLICKHOUSE_CA_FILE");
    address->proxy = setting("PMP_CLICKHOUSE_PROXY");
    address->user = user || password || file ? xstrdup(user ? user : "default") : NULL;
    address->password = password ? xstrdup(password) : NULL;
    address->timeout = 60 * SECOND;
    if (timeout && (parse_time(timeout, &address->timeout) || address->timeout < MILLISECOND))
        return fail_usage(error, "PMP_CLICKHOUSE_TIMEOUT: '%s' is not a time, such as 30s",
                          timeout);
    return password || !file || read_password(address, file, error);
}

bool address_parse(struct address *address, const char *url, struct error *error)
{
    *address = (struct address){0};
    if (!address_is_safe_to_show(url, error))
        return false;
    bool has_tls = starts_with(url, "clickhouses:");
    const char *host = strstr(url, "://") + 3;
    size_t length = *host == '[' ? 1 + strspn(host + 1, "0123456789abcdefABCDEF:.")
                                 : strspn(host, LETTERS_AND_DIGITS "-._");
    length = *host != '[' ? length : host[length] == ']' ? length + 1 : 0;
    char *end = (char *)host + length;
    unsigned long port = has_tls ? 8443 : 8123;
    if (*end == ':' && end[1] >= '0' && end[1] <= '9')
        port = strtoul(end + 1, &end, 10);
    if (!length || !port || port > UINT16_MAX || *end != '/' || !address_is_plain_name(end + 1))
        return fail_usage(
            error,
            "%s is not of the form clickhouse://HOST[:PORT]/DATABASE, with a name of letters, "
            "digits, _ and -",
            url);
    address->origin =
        xasprintf("%s://%.*s:%lu", has_tls ? "https" : "http", (int)length, host, port);
    address->database = xstrdup(end + 1);
    return read_environment(address, error);
}

void address_deinit(struct address *address)
{
    free(address->origin);
    free(address->database);
    free(address->user);
    free(address->password);
}
