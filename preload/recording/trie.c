#include "preload/recording/trie.h"

enum { BITS_PER_LEVEL = 2, WAYS = 1 << BITS_PER_LEVEL };

struct node {
    _Atomic ref children[WAYS];
    uint64_t key;
    _Atomic ref value;
};

static _Atomic ref *descend(_Atomic ref *link, uint64_t key, bool may_add)
{
    ref spare = 0;
    for (unsigned shift = 0; shift < 64; shift += BITS_PER_LEVEL) {
        ref where = *link;
        if (!where) {
            if (!may_add || (!spare && !recording_allocate(sizeof(struct node), &spare)))
                break;
            ((struct node *)recording_at(spare))->key = key;
            if (atomic_compare_exchange_strong(link, &where, spare))
                where = spare;
        }
        struct node *node = recording_find(where, sizeof *node);
        if (!node)
            break;
        if (node->key == key)
            return &node->value;
        link = &node->children[(key >> shift) % WAYS];
    }
    return NULL;
}

_Atomic ref *trie_find(_Atomic ref *root, uint64_t key)
{
    return descend(root, key, false);
}

_Atomic ref *trie_add(_Atomic ref *root, uint64_t key)
{
    return descend(root, key, true);
}
