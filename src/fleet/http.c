#include "fleet/http.h"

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
    is_whole &= (curl.name = library ? dlsym(library, "curl_" #name) : NULL) != NULL;
static struct {
    FUNCTIONS(MEMBER)
} curl;

#define LONGEST_CONNECT (10 * SECOND)

struct http {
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

/* With TLS behind it, it takes longer to load than a snapshot does. */
static bool load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    bool is_whole = true;
    FUNCTIONS(LOOK_UP)
    return is_whole;
}

struct http *http_create(const struct address *address, struct error *error)
{
    /* Otherwise a large body would wait for leave to be sent. */
    static char no_expectation[] = "Expect:";
    static struct curl_slist headers = {no_expectation, NULL};
    CURL *handle = load() ? curl.easy_init() : NULL;
    if (!handle) {
        fail(error, "libcurl.so.4 cannot be loaded; install libcurl4 (libcurl)");
        return NULL;
    }
    struct http *http = xmalloc(sizeof(*http));
    *http = (struct http){handle, address, ""};
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, http->problem);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, &headers);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(address->patience / MILLISECOND));
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(MIN(address->patience, LONGEST_CONNECT) / MILLISECOND));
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
        curl.easy_cleanup(http->handle);
    free(http);
}

enum http_outcome http_post(struct http *http, const char *path, const struct text *body,
                            long *status, struct text *answer)
{
    AUTO_FREE char *url = xasprintf("%s%s", http->address->origin, path);
    text_cut(answer, 0);
    curl.easy_setopt(http->handle, CURLOPT_URL, url);
    curl.easy_setopt(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    curl.easy_setopt(http->handle, CURLOPT_POSTFIELDS, body->data);
    curl.easy_setopt(http->handle, CURLOPT_WRITEDATA, answer);
    CURLcode code = curl.easy_perform(http->handle);
    curl.easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, status);
    if (code == CURLE_OK)
        return HTTP_ANSWERED;

    text_cut(answer, 0);
    if (code == CURLE_WRITE_ERROR) {
        text_printf(answer, "the answer is over the limit of %d MiB; select fewer runs",
                    HTTP_LARGEST_ANSWER >> 20);
        return HTTP_HOPELESS;
    }
    text_add(answer, *http->problem ? http->problem : curl.easy_strerror(code));
    bool distrusts = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT ||
                     code == CURLE_SSL_CACERT_BADFILE;
    text_add(answer, distrusts ? "; name its authority in PMP_CLICKHOUSE_CA_FILE"
                     : code == CURLE_OPERATION_TIMEDOUT ? "; PMP_CLICKHOUSE_TIMEOUT allows more"
                                                        : "");
    return distrusts ? HTTP_HOPELESS : HTTP_UNLUCKY;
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
    return HTTP_HOPELESS;
}

#endif
