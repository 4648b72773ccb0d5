/* The allocators' own functions that take or give back blocks. Each line has a shape, a name, and
 * where the shape finds its values among the arguments, which are called a to f.
 *
 *     ALLOCATES(name, bytes)       returns a new block; so does NEW, and COPIES returns a string
 *     STORES(name, bytes)          is like posix_memalign
 *     RESIZES(name, old, bytes)    is like realloc; REPLACES frees the old block even if it fails
 *     FREES(name)                  frees a
 *     PREDICTS(name)               returns how much of any block of some size may be used
 *     MEASURES(name, block)        returns how much of the block may be used
 *     SPECIAL(name)                has a hook that is written out
 */
#pragma once

/* clang-format off */
#define EACH_ENTRY_POINT \
    SHARED_ENTRY_POINTS OPERATOR_ENTRY_POINTS JEMALLOC_ENTRY_POINTS TCMALLOC_ENTRY_POINTS \
    MIMALLOC_ENTRY_POINTS MIMALLOC_HEAP_ENTRY_POINTS MIMALLOC_3_ENTRY_POINTS \
    EACH_PREDICTOR(PREDICTS)

#define EACH_PREDICTOR(X) \
    X(nallocx) X(tc_nallocx) X(mi_good_size) X(mi_malloc_good_size) X(malloc_good_size) \
    X(MallocExtension_GetEstimatedAllocatedSize) \
    X(_ZN22TCMallocImplementation25GetEstimatedAllocatedSizeEm)

#define SHARED_ENTRY_POINTS \
    ALLOCATES(__libc_malloc, a) ALLOCATES(__libc_calloc, a * b) ALLOCATES(__libc_memalign, b) \
    ALLOCATES(__libc_valloc, a) ALLOCATES(__libc_pvalloc, whole_pages(a)) \
    ALLOCATES(_aligned_malloc, b) ALLOCATES(__aligned_alloc, b) STORES(__posix_memalign, c) \
    COPIES(strdup) COPIES(strndup) \
    RESIZES(__libc_realloc, a, b) RESIZES(reallocarray, a, product(b, c)) REPLACES(reallocf, a, b) \
    FREES(__libc_free) FREES(__libc_cfree) FREES(cfree) FREES(vfree) FREES(free_sized) \
    FREES(free_aligned_sized) MEASURES(malloc_usable_size, a) MEASURES(malloc_size, a)

#define OPERATOR_ENTRY_POINTS \
    NEWS() NEWS(RKSt9nothrow_t) NEWS(St11align_val_t) NEWS(St11align_val_tRKSt9nothrow_t) \
    DELETES() DELETES(m) DELETES(RKSt9nothrow_t) DELETES(St11align_val_t) \
    DELETES(mSt11align_val_t) DELETES(St11align_val_tRKSt9nothrow_t)
#define NEWS(suffix) NEW(_Znwm##suffix, a) NEW(_Znam##suffix, a)
#define DELETES(suffix) FREES(_ZdlPv##suffix) FREES(_ZdaPv##suffix)

#define JEMALLOC_ENTRY_POINTS \
    ALLOCATES(mallocx, a) RESIZES(rallocx, a, b) SPECIAL(xallocx) FREES(dallocx) FREES(sdallocx) \
    MEASURES(sallocx, a) SPECIAL(mallctl) SPECIAL(mallctlnametomib)

#define TCMALLOC_ENTRY_POINTS \
    ALLOCATES(tc_malloc, a) ALLOCATES(tc_malloc_skip_new_handler, a) ALLOCATES(tc_calloc, a * b) \
    ALLOCATES(tc_memalign, b) ALLOCATES(tc_valloc, a) ALLOCATES(tc_pvalloc, whole_pages(a)) \
    STORES(tc_posix_memalign, c) RESIZES(tc_realloc, a, b) \
    FREES(tc_free) FREES(tc_cfree) FREES(tc_free_sized) FREES(tc_free_aligned_sized) \
    MEASURES(tc_malloc_size, a) MEASURES(MallocExtension_GetAllocatedSize, a) \
    MEASURES(_ZN22TCMallocImplementation16GetAllocatedSizeEPKv, b) \
    TC_NEWS() TC_NEWS(_nothrow) TC_NEWS(_aligned) TC_NEWS(_aligned_nothrow) \
    TC_DELETES() TC_DELETES(_sized) TC_DELETES(_nothrow) TC_DELETES(_aligned) \
    TC_DELETES(_sized_aligned) TC_DELETES(_aligned_nothrow)
#define TC_NEWS(suffix) NEW(tc_new##suffix, a) NEW(tc_newarray##suffix, a)
#define TC_DELETES(suffix) FREES(tc_delete##suffix) FREES(tc_deletearray##suffix)

#define MIMALLOC_ENTRY_POINTS \
    MI_ALLOCATES(mi_malloc, a) MI_ALLOCATES(mi_zalloc, a) MI_ALLOCATES(mi_calloc, a * b) \
    ALLOCATES(mi_malloc_small, a) ALLOCATES(mi_zalloc_small, a) ALLOCATES(mi_mallocn, a * b) \
    ALLOCATES(mi_memalign, b) ALLOCATES(mi_aligned_alloc, b) ALLOCATES(mi_valloc, a) \
    ALLOCATES(mi_pvalloc, whole_pages(a)) STORES(mi_posix_memalign, c) \
    COPIES(mi_strdup) COPIES(mi_strndup) COPIES(mi_mbsdup) SPECIAL(mi_realpath) \
    NEW(mi_new, a) NEW(mi_new_nothrow, a) NEW(mi_new_aligned, a) NEW(mi_new_aligned_nothrow, a) \
    NEW(mi_new_n, a * b) \
    MI_RESIZES(mi_realloc, a, b) MI_RESIZES(mi_rezalloc, a, b) \
    MI_RESIZES(mi_recalloc, a, product(b, c)) REPLACES(mi_reallocf, a, b) \
    RESIZES(mi_reallocn, a, product(b, c)) RESIZES(mi_reallocarray, a, product(b, c)) \
    RESIZES(mi_aligned_recalloc, a, product(b, c)) \
    RESIZES(mi_aligned_offset_recalloc, a, product(b, c)) \
    RESIZES(mi_new_realloc, a, b) RESIZES(mi_new_reallocn, a, product(b, c)) \
    RESIZES(mi_expand, a, b) RESIZES(mi__expand, a, b) \
    FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size) FREES(mi_free_aligned) \
    FREES(mi_free_size_aligned) \
    MEASURES(mi_usable_size, a) MEASURES(mi_malloc_size, a) MEASURES(mi_malloc_usable_size, a)

#define MIMALLOC_HEAP_ENTRY_POINTS \
    MI_ALLOCATES(mi_heap_malloc, b) MI_ALLOCATES(mi_heap_zalloc, b) \
    MI_ALLOCATES(mi_heap_calloc, b * c) ALLOCATES(mi_heap_malloc_small, b) \
    ALLOCATES(mi_heap_zalloc_small, b) ALLOCATES(mi_heap_mallocn, b * c) \
    COPIES(mi_heap_strdup) COPIES(mi_heap_strndup) \
    NEW(mi_heap_alloc_new, b) NEW(mi_heap_alloc_new_n, b * c) \
    MI_RESIZES(mi_heap_realloc, b, c) MI_RESIZES(mi_heap_rezalloc, b, c) \
    MI_RESIZES(mi_heap_recalloc, b, product(c, d)) RESIZES(mi_heap_reallocn, b, product(c, d)) \
    REPLACES(mi_heap_reallocf, b, c) SPECIAL(mi_heap_destroy)

#define MIMALLOC_3_ENTRY_POINTS \
    ALLOCATES(mi_theap_malloc, b) ALLOCATES(mi_theap_zalloc, b) ALLOCATES(mi_theap_calloc, b * c) \
    ALLOCATES(mi_theap_malloc_small, b) ALLOCATES(mi_theap_zalloc_small, b) \
    ALLOCATES(mi_theap_malloc_aligned, b) RESIZES(mi_theap_realloc, b, c) FREES(mi_free_small)

#define MI_ALLOCATES(name, bytes) \
    ALLOCATES(name, bytes) ALLOCATES(name##_aligned, bytes) ALLOCATES(name##_aligned_at, bytes)
#define MI_RESIZES(name, old, bytes) \
    RESIZES(name, old, bytes) RESIZES(name##_aligned, old, bytes) \
    RESIZES(name##_aligned_at, old, bytes)
/* clang-format on */
