#include "store/clickhouse/http.h"

#ifdef HAVE_CURL

#include "util/clock.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                                                               \
    X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_cleanup) X(easy_strerror)
#define MEMBER(name) __typeof__(curl_##name) *(name);
#define LOOK_UP(name)                                                                              \
    is_whole &= (curl->name = library ? dlsym(library, "curl_" #name) : NULL) != NULL;
struct libcurl {
    FUNCTIONS(MEMBER)
};

#define LONGEST_CONNECT (10 * SECOND)

struct http {
    struct libcurl curl;
    CURL *handle;
    const struct address *address;
    char problem[CURL_ERROR_SIZE];
};

static size_t collect(char *bytes, size_t size, size_t count, void *answer)
{
    if (((struct text *)answer)->length + size * count > HTTP_LARGEST_ANSWER)
        return 0;
    text_append(answer, bytes, size * count);
    return size * count;
}

/* libcurl is loaded on demand, because with TLS behind it that takes longer than a snapshot. */
static bool load(struct libcurl *curl)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    bool is_whole = true;
    FUNCTIONS(LOOK_UP)
    return is_whole;
}

struct http *http_create(const struct address *address, struct error *error)
{
    /* Without this header, libcurl waits for a "100 Continue" before it sends a large body. */
    static char no_expectation[] = "Expect:";
    static struct curl_slist headers = {no_expectation, NULL};
    struct libcurl curl;
    CURL *handle = load(&curl) ? curl.easy_init() : NULL;
    if (!handle) {
        fail(error, "libcurl.so.4 cannot be loaded; install libcurl4 (libcurl)");
        return NULL;
    }
    struct http *http = xmalloc(sizeof(*http));
    *http = (struct http){curl, handle, address, ""};
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, http->problem);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, &headers);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    /* Left to itself, libcurl follows http_proxy, which is set for the web and not for passwords.
     */
    curl.easy_setopt(handle, CURLOPT_PROXY, address->proxy ? address->proxy : "");
    curl.easy_setopt(handle, CURLOPT_NOPROXY, "");
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(address->timeout / MILLISECOND));
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(MIN(address->timeout, LONGEST_CONNECT) / MILLISECOND));
    if (address->user) {
        curl.easy_setopt(handle, CURLOPT_USERNAME, address->user);
        curl.easy_setopt(handle, CURLOPT_PASSWORD, address->password ? address->password : "");
    }
    if (address->authorities)
        curl.easy_setopt(handle, CURLOPT_CAINFO, address->authorities);
    return http;
}

void http_destroy(struct http *http)
{
    if (http)
        http->curl.easy_cleanup(http->handle);
    free(http);
}

enum http_outcome http_post(struct http *http, const char *path, const struct text *body,
                            long *status, struct text *answer)
{
    AUTO_FREE char *url = xasprintf("%s%s", http->address->origin, path);
    text_cut(answer, 0);
    http->curl.easy_setopt(http->handle, CURLOPT_URL, url);
    http->curl.easy_setopt(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    http->curl.easy_setopt(http->handle, CURLOPT_POSTFIELDS, body->data);
    http->curl.easy_setopt(http->handle, CURLOPT_WRITEDATA, answer);
    CURLcode code = http->curl.easy_perform(http->handle);
    http->curl.easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, status);
    if (code == CURLE_OK)
        return HTTP_ANSWERED;

    text_cut(answer, 0);
    if (code == CURLE_WRITE_ERROR) {
        text_printf(answer, "the answer is over the limit of %d MiB; select fewer runs",
                    HTTP_LARGEST_ANSWER >> 20);
        return HTTP_FAILED;
    }
    text_add(answer, *http->problem ? http->problem : http->curl.easy_strerror(code));
    bool distrusts = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT ||
                     code == CURLE_SSL_CACERT_BADFILE;
    text_add(answer, distrusts ? "; name its authority in PMP_CLICKHOUSE_CA_FILE"
                     : code == CURLE_OPERATION_TIMEDOUT ? "; PMP_CLICKHOUSE_TIMEOUT allows more"
                                                        : "");
    long sent = 0;
    http->curl.easy_getinfo(http->handle, CURLINFO_REQUEST_SIZE, &sent);
    return distrusts || (code == CURLE_OPERATION_TIMEDOUT && sent) ? HTTP_FAILED
                                                                   : HTTP_DISCONNECTED;
}

#else

struct http *http_create(const struct address *address, struct error *error)
{
    (void)address;
#ifdef IS_STATIC
    fail(
        error,
        "a static pmp cannot load libcurl; copy the store to a host that has the usual pmp, and send it from there");
#else
    fail(
        error,
        "this pmp was built without libcurl; install libcurl4-openssl-dev (libcurl-devel) and build again");
#endif
    return NULL;
}

void http_destroy(struct http *http)
{
    (void)http;
}

enum http_outcome http_post(struct http *http, const char *path, const struct text *body,
                            long *status, struct text *answer)
{
    (void)http, (void)path, (void)body, (void)answer;
    *status = 0;
    return HTTP_FAILED;
}

#endif
