/* A growing map in the recording, from a well-mixed key to a ref. It is a tree in which the key's
 * bits choose the way, so that adding is one atomic step and nothing ever moves. */
#pragma once

#include "preload/recording/recording.h"

/* Each returns the place of the key's ref, which starts as 0, or NULL. `root` starts as 0 too. */
_Atomic ref *trie_find(_Atomic ref *root, uint64_t key);
_Atomic ref *trie_add(_Atomic ref *root, uint64_t key);
