#include "export/recording/scans.h"

#include "symbolize/base/memory.h"

/* Only a copy of this very program reads it, so the structs go as they are. */
void scanned_write(const struct scanned *scanned, FILE *out)
{
    fwrite(scanned, sizeof *scanned, 1, out);
    VEC_EACH (site, &scanned->sites)
        fwrite(site, sizeof *site, 1, out);
    VEC_EACH (path, &scanned->paths) {
        fwrite(path, sizeof *path, 1, out);
        if (path->module)
            fwrite(path->module, strlen(path->module) + 1, 1, out);
    }
}

static void take(const char **bytes, void *to, size_t size)
{
    memcpy(to, *bytes, size);
    *bytes += size;
}

struct scanned scanned_read(const char *bytes)
{
    struct scanned written;
    take(&bytes, &written, sizeof written);
    struct scanned scanned = {.scan = written.scan};
    for (size_t i = 0; i < written.sites.count; i++) {
        struct scanned_site site;
        take(&bytes, &site, sizeof site);
        VEC_PUSH(&scanned.sites, site);
    }
    for (size_t i = 0; i < written.paths.count; i++) {
        struct scanned_path path;
        take(&bytes, &path, sizeof path);
        if (path.module) {
            path.module = xstrdup(bytes);
            bytes += strlen(bytes) + 1;
        }
        VEC_PUSH(&scanned.paths, path);
    }
    return scanned;
}

void scanned_free(struct scanned *scanned)
{
    VEC_EACH (path, &scanned->paths)
        free(path->module);
    VEC_FREE(&scanned->paths);
    VEC_FREE(&scanned->sites);
}

void scans_put(struct scans *scans, ref process, struct scanned scanned)
{
    struct scanned *place =
        VEC_AT_KEY(&scans->all, &scans->by_process, process, (struct scanned){0});
    scanned_free(place);
    *place = scanned;
}

void scans_free(struct scans *scans)
{
    VEC_EACH (scanned, &scans->all)
        scanned_free(scanned);
    VEC_FREE(&scans->all);
    map_free(&scans->by_process);
}
