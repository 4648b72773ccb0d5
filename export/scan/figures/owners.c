#include "export/scan/figures/owners.h"

/* Each is asked of the structures whose heads have one size. */
enum question {
    WHO_HEADS_THIS_SITE, /* among those that have a block of one site */
    WHO_HEADS_MANY,      /* among the heads that were sampled, and so stand for many */
    WHO_WEIGHS_MOST,     /* among the blocks under heads that are not tracked */
};

static uint64_t key_of(const struct owners *owners, enum question question, uint32_t head,
                       uint32_t site)
{
    return hash_mix(hash_mix(question, site), nodes_bytes(&owners->graph->nodes, head));
}

static void vote(struct owners *owners, uint64_t key, uint32_t site)
{
    uint32_t votes = ++*map_slot(&owners->votes, hash_mix(key, site));
    uint32_t *winner = map_slot(&owners->winners, key);
    if (votes > map_get(&owners->votes, hash_mix(key, *winner)))
        *winner = site;
}

static uint32_t site_of(const struct owners *owners, uint32_t node)
{
    const struct tracked *tracked = graph_tracked(owners->graph, node);
    return tracked ? sites_number(owners->sites, tracked->block.row) : 0;
}

static bool is_exact(const struct owners *owners, uint32_t node)
{
    return site_of(owners, node) &&
           graph_tracked(owners->graph, node)->block.samples == BLOCK_EXACT;
}

static bool holds_others(const struct owners *owners, uint32_t node)
{
    for (EACH_EDGE(to, owners->graph, node))
        if (!graph_has(owners->graph, to, NODE_MARKED))
            return true;
    return false;
}

/* In a list or a tree, the head is one of many blocks of its kind. */
static void note_member(struct owners *owners, uint32_t head, uint32_t node, uint32_t site)
{
    const struct nodes *nodes = &owners->graph->nodes;
    uint64_t bytes = nodes_bytes(nodes, node);
    bool is_like_head = bytes == nodes_bytes(nodes, head) && holds_others(owners, node);
    struct sighted_structure *structure =
        VEC_AT_KEY(&owners->structures, &owners->by_head, head, (struct sighted_structure){0});
    bool has_exact_block = structure->has_exact_block || is_exact(owners, node);
    if (is_like_head != structure->is_like_head ? is_like_head : bytes > structure->bytes)
        *structure = (struct sighted_structure){site, bytes, is_like_head, false};
    structure->has_exact_block = has_exact_block;
}

struct owners owners_find(const struct graph *graph, const struct structures *structures,
                          struct sites *sites)
{
    struct owners owners = {.graph = graph, .sites = sites, .heads = structures->heads.items};
    for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));) {
        uint32_t site = site_of(&owners, node), head = owners.heads[node];
        if (!site)
            continue;
        uint32_t heads_site = site_of(&owners, head);
        if (!is_exact(&owners, head))
            note_member(&owners, head, node, site);
        if (!heads_site)
            vote(&owners, key_of(&owners, WHO_WEIGHS_MOST, head, 0), site);
        else if (node != head)
            vote(&owners, key_of(&owners, WHO_HEADS_THIS_SITE, head, site), heads_site);
        else if (!is_exact(&owners, head) && holds_others(&owners, head))
            vote(&owners, key_of(&owners, WHO_HEADS_MANY, head, 0), site);
    }
    return owners;
}

static const struct sighted_structure *structure_of(const struct owners *owners, uint32_t head)
{
    uint32_t place = map_get(&owners->by_head, head);
    return place ? &owners->structures.items[place - 1] : NULL;
}

uint32_t owners_site(const struct owners *owners, uint32_t head)
{
    uint32_t site = site_of(owners, head);
    const struct sighted_structure *structure = site ? NULL : structure_of(owners, head);
    if (!structure)
        return site;
    if (structure->is_like_head)
        return structure->site;
    site = map_get(&owners->winners, key_of(owners, WHO_HEADS_THIS_SITE, head, structure->site));
    /* Had the head of a structure with an exact block been sampled, that would have answered. */
    if (site || structure->has_exact_block)
        return site ? site : structure->site;
    site = map_get(&owners->winners, key_of(owners, WHO_HEADS_MANY, head, 0));
    return site ? site : map_get(&owners->winners, key_of(owners, WHO_WEIGHS_MOST, head, 0));
}

bool owners_is_certain(const struct owners *owners, uint32_t head)
{
    const struct sighted_structure *structure = structure_of(owners, head);
    return structure ? structure->has_exact_block : is_exact(owners, head);
}

void owners_free(struct owners *owners)
{
    VEC_FREE(&owners->structures);
    map_free(&owners->by_head);
    map_free(&owners->votes);
    map_free(&owners->winners);
}
