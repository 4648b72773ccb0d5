#include "export/recording/scans.h"

#include "symbolize/base/memory.h"

/* Raise this when a field changes its meaning, and no struct its size. */
enum { FORMAT_REVISION = 1 };

/* What comes first of each scan. Its sites follow, and then its paths, each with its module. */
struct head {
    ref process;
    struct model_scan scan;
    uint64_t doubtful_bytes, sites, paths;
};

uint32_t scans_format(void)
{
    const uint64_t facts[] = {FORMAT_REVISION, SCAN_OUTCOMES, sizeof(struct head),
                              sizeof(struct scanned_site), sizeof(struct scanned_path)};
    uint64_t hash = 0;
    for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
        hash = hash_mix(hash, facts[i]);
    return (uint32_t)hash;
}

void scanned_write(const struct scanned *scanned, FILE *out)
{
    struct head head = {scanned->process, scanned->scan, scanned->doubtful_bytes,
                        scanned->sites.count, scanned->paths.count};
    fwrite(&head, sizeof head, 1, out);
    VEC_EACH (site, &scanned->sites)
        fwrite(site, sizeof *site, 1, out);
    VEC_EACH (path, &scanned->paths) {
        struct scanned_path bare = *path;
        bare.module = NULL;
        fwrite(&bare, sizeof bare, 1, out);
        if (path->root == ROOT_VARIABLE)
            fputs(path->module, out);
        fputc('\0', out);
    }
}

/* Of two of one process, a reader keeps the later. */
void scans_write(const struct scans *scans, FILE *out)
{
    if (scans->earlier)
        scans_write(scans->earlier, out);
    VEC_EACH (scanned, &scans->all)
        scanned_write(scanned, out);
}

struct input {
    const char *bytes;
    size_t left;
};

static bool take(struct input *input, void *to, size_t size)
{
    if (size > input->left)
        return false;
    memcpy(to, input->bytes, size);
    *input = (struct input){input->bytes + size, input->left - size};
    return true;
}

static bool take_path(struct input *input, struct scanned_path *path)
{
    if (!take(input, path, sizeof *path) || (unsigned)path->root >= ROOT_KINDS)
        return false;
    size_t size = strnlen(input->bytes, input->left) + 1;
    if (size > input->left)
        return false;
    path->module = xmalloc(size);
    return take(input, path->module, size);
}

static bool take_scanned(struct input *input, struct scanned *scanned)
{
    struct head head;
    if (!take(input, &head, sizeof head) || head.scan.outcome >= SCAN_OUTCOMES)
        return false;
    *scanned = (struct scanned){
        .process = head.process, .scan = head.scan, .doubtful_bytes = head.doubtful_bytes};
    for (struct scanned_site site;
         scanned->sites.count < head.sites && take(input, &site, sizeof site);)
        VEC_PUSH(&scanned->sites, site);
    for (struct scanned_path path; scanned->paths.count < head.paths && take_path(input, &path);)
        VEC_PUSH(&scanned->paths, path);
    return scanned->sites.count == head.sites && scanned->paths.count == head.paths;
}

bool scans_read(struct scans *scans, const char *bytes, size_t size)
{
    for (struct input input = {bytes, size}; input.left;) {
        struct scanned scanned = {0};
        if (!take_scanned(&input, &scanned)) {
            scanned_free(&scanned);
            return false;
        }
        scans_put(scans, scanned);
    }
    return true;
}

void scanned_free(struct scanned *scanned)
{
    VEC_EACH (path, &scanned->paths)
        free(path->module);
    VEC_FREE(&scanned->paths);
    VEC_FREE(&scanned->sites);
}

void scans_put(struct scans *scans, struct scanned scanned)
{
    struct scanned *place =
        VEC_AT_KEY(&scans->all, &scans->by_process, scanned.process, (struct scanned){0});
    scanned_free(place);
    *place = scanned;
}

const struct scanned *scans_find(const struct scans *scans, ref process)
{
    for (; scans; scans = scans->earlier) {
        uint32_t place = map_get(&scans->by_process, process);
        if (place)
            return &scans->all.items[place - 1];
    }
    return NULL;
}

void scans_free(struct scans *scans)
{
    VEC_EACH (scanned, &scans->all)
        scanned_free(scanned);
    VEC_FREE(&scans->all);
    map_free(&scans->by_process);
}
