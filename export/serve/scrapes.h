/* Answers the requests under /debug/pprof/. Each reading of the totals is a conversion, one at a
 * time, so a request that waits for its seconds to pass holds up no other. */
#pragma once

#include "export/formats/scrape.h"
#include "export/http/server.h"
#include "export/watch/background_conversion.h"

struct open_scrape {
    struct http_client *client; /* NULL if this one is free */
    struct scrape scrape;
    int seconds;     /* between its two readings, or 0 */
    uint64_t due_ns; /* of its next reading */
};

/* Start it zeroed but for the first three. */
struct scrapes {
    struct background_conversion background;
    bool is_on_loopback;
    uint32_t attachment; /* the header's, at our start */

    struct open_scrape open[HTTP_MAX_CLIENTS - 2]; /* the others can still be refused */
    struct open_scrape *being_read;
};

/* Answers the client now, or in a later scrapes_advance. */
void scrapes_take_in(struct scrapes *scrapes, struct http_client *client);

/* Returns in how many milliseconds it is worth another call. */
int scrapes_advance(struct scrapes *scrapes);

/* Ends the waits early, and returns whether any request is still open. */
bool scrapes_hurry(struct scrapes *scrapes);
