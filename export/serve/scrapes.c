#include "export/serve/scrapes.h"

#include "export/base/numbers.h"
#include "export/proc/clock.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

#define FOLDER "/debug/pprof/"
#define PROFILE_NAMES "heap, allocs, mutex, block, profile and goroutine"

enum {
    CPU_SECONDS = 30,
    MOST_SECONDS = 300,
    MOST_TIMED = HTTP_MAX_CLIENTS / 2,
    BUSY_TURN_MS = 2,
    IDLE_TURN_MS = 1000,
};

#define EACH_SCRAPE(item, scrapes)                   \
    for (struct open_scrape *item = (scrapes)->open; \
         item < (scrapes)->open + ARRAY_SIZE((scrapes)->open); item++)

static const struct go_profile *profile_at(const char *path)
{
    for (const struct go_profile *profile = go_profiles; profile->name; profile++)
        if (starts_with(path, FOLDER) && strcmp(path + strlen(FOLDER), profile->name) == 0)
            return profile;
    return NULL;
}

/* Returns -1 for a bad value. */
static int seconds_of(const struct http_request *request, const struct go_profile *profile)
{
    char *text = http_request_parameter(request, "seconds");
    if (!text)
        return profile->exported && profile->source == SOURCE_CPU ? CPU_SECONDS : 0;
    long seconds = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    free(text);
    return seconds >= 1 && seconds <= MOST_SECONDS ? (int)seconds : -1;
}

static bool asks_for_text(const struct http_request *request)
{
    char *debug = http_request_parameter(request, "debug");
    bool asks = debug && strcmp(debug, "0") != 0;
    free(debug);
    return asks;
}

/* An empty profile would say that nothing happened, where we did not look. */
static const char *why_unrecorded(const struct settings *settings, const struct go_profile *profile)
{
    if (!profile->exported)
        return NULL;
    if (profile->source == SOURCE_CPU)
        return settings->cpu ? NULL : "the program has no CPU samples; trace it with --cpu";
    return settings->categories >> sources[profile->source].category & 1
               ? NULL
               : "the program's --events leaves this profile out";
}

static struct http_refusal check(const struct scrapes *scrapes, const struct http_request *request)
{
    const struct go_profile *profile = profile_at(request->path);
    if (!profile)
        return (struct http_refusal){"404 Not Found", "under " FOLDER " there are " PROFILE_NAMES};
    const char *lack = why_unrecorded(&scrapes->background.file->header->settings, profile);
    if (seconds_of(request, profile) < 0)
        return (struct http_refusal){"400 Bad Request", "seconds takes a number from 1 to 300"};
    if (asks_for_text(request))
        return (struct http_refusal){"400 Bad Request",
                                     "there is no text form; read the profile with go tool pprof"};
    return (struct http_refusal){lack ? "404 Not Found" : NULL, lack};
}

static void enqueue(struct scrapes *scrapes, struct http_client *client)
{
    const struct go_profile *profile = profile_at(client->request.path);
    int seconds = seconds_of(&client->request, profile), timed = 0;
    struct open_scrape *place = NULL;
    EACH_SCRAPE(open, scrapes)
    {
        timed += open->seconds > 0;
        place = open->client ? place : open;
    }
    if (!place || (seconds && timed >= MOST_TIMED))
        http_refuse(client, "503 Service Unavailable", "too many requests are waiting");
    else
        *place = (struct open_scrape){
            client, {profile, .makes_baseline = seconds > 0}, seconds, clock_ns(CLOCK_MONOTONIC)};
}

void scrapes_take_in(struct scrapes *scrapes, struct http_client *client)
{
    static const char index[] = "heap\nallocs\nmutex\nblock\nprofile\ngoroutine\n",
                      only_get[] = "libtrace: only GET is answered\n";
    const struct http_request *request = &client->request;
    struct http_refusal refusal = check(scrapes, request);
    if (scrapes->is_on_loopback && request->host && !http_request_names_loopback(request))
        http_refuse(client, "403 Forbidden", "the Host must be localhost or a loopback address");
    else if (strcmp(request->method, "GET") != 0)
        http_respond(client, "405 Method Not Allowed", HTTP_TEXT, "Allow: GET\r\n", only_get,
                     strcmp(request->method, "HEAD") == 0 ? 0 : strlen(only_get));
    else if (strcmp(request->path, FOLDER) == 0)
        http_respond(client, "200 OK", HTTP_TEXT, "", index, strlen(index));
    else if (refusal.status)
        http_refuse(client, refusal.status, refusal.reason);
    else
        enqueue(scrapes, client);
}

static void close_scrape(struct open_scrape *open)
{
    free(open->scrape.baseline);
    *open = (struct open_scrape){0};
}

/* The totals outlast a detach, but the next attach clears them. */
static bool is_replaced(const struct scrapes *scrapes)
{
    return scrapes->background.file->header->attachment > scrapes->attachment + 1;
}

static void finish_reading(const struct scrapes *scrapes, struct open_scrape *open)
{
    const struct converter *converter = &scrapes->background.converter;
    if (converter->outcome.is_made && open->scrape.makes_baseline) {
        open->scrape =
            (struct scrape){open->scrape.profile, false, converter->bytes, converter->size};
        open->due_ns = clock_ns(CLOCK_MONOTONIC) + open->seconds * 1000000000ull;
        return;
    }
    if (is_replaced(scrapes))
        http_refuse(open->client, "503 Service Unavailable", "another attach has begun");
    else if (converter->outcome.is_made)
        http_respond(open->client, "200 OK", HTTP_BINARY, "", converter->bytes, converter->size);
    else
        http_refuse(open->client, "500 Internal Server Error", converter->outcome.error.message);
    free(converter->bytes);
    close_scrape(open);
}

/* Drops the waits of clients that have left, and returns the scrape that is due first, or NULL. */
static struct open_scrape *next_to_read(struct scrapes *scrapes)
{
    struct open_scrape *next = NULL;
    EACH_SCRAPE(open, scrapes)
    {
        if (open->client && open->seconds && open->client->has_left) {
            http_drop(open->client);
            close_scrape(open);
        }
        if (open->client && (!next || open->due_ns < next->due_ns))
            next = open;
    }
    return next;
}

int scrapes_advance(struct scrapes *scrapes)
{
    struct background_conversion *background = &scrapes->background;
    background_conversion_advance(background, true);
    if (background->is_busy)
        return BUSY_TURN_MS;
    if (scrapes->being_read)
        finish_reading(scrapes, scrapes->being_read);
    scrapes->being_read = NULL;
    struct open_scrape *next = next_to_read(scrapes);
    if (!next)
        return IDLE_TURN_MS;
    uint64_t left_ms = time_between(clock_ns(CLOCK_MONOTONIC), next->due_ns) / 1000000;
    if (left_ms)
        return (int)left_ms;
    scrapes->being_read = next;
    background_conversion_begin(background,
                                (struct conversion){.product = PRODUCT_PROFILE,
                                                    .scrape = &next->scrape,
                                                    .is_modest = true,
                                                    .snapshot = SNAPSHOT_WITHOUT_SCANS});
    return BUSY_TURN_MS;
}

bool scrapes_hurry(struct scrapes *scrapes)
{
    bool has_open = false;
    EACH_SCRAPE(open, scrapes)
    {
        open->due_ns = 0;
        has_open |= open->client != NULL;
    }
    return has_open;
}
