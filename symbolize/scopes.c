#include "symbolize/scopes.h"

#include <dwarf.h>

#include "symbolize/dwarf_file.h"

enum { MAX_DEPTH = 512 };

bool scopes_add_die_ranges(range_list *ranges, Dwarf_Die *die, uint32_t value)
{
    size_t before = ranges->count;
    Dwarf_Addr base;
    Dwarf_Addr low;
    Dwarf_Addr high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        if (!is_discarded_code(low))
            ranges_add(ranges, low, high, value);
    return ranges->count > before;
}

/* Returns the new scope's id, or 0 if the entry has no code. */
static uint32_t add_scope(struct scopes *scopes, Dwarf_Die *die, uint32_t caller)
{
    uint32_t id = (uint32_t)scopes->all.count + 1;
    if ((!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges)) ||
        !scopes_add_die_ranges(&scopes->ranges, die, id))
        return 0;
    VEC_PUSH(&scopes->all, (struct scope){.die = die->addr, .caller = caller});
    return id;
}

struct walk {
    struct scopes *scopes;
    unsigned char *limit; /* the end of the unit */
    bool is_cxx;
};

struct place {
    uint32_t scope; /* the one whose code lies around this place, or 0 */
    bool in_function;
    int depth;
};

/* Records the entry if it is a scope. Returns whether there may be more below it, and moves `place`
 * there. */
static bool visit(const struct walk *walk, Dwarf_Die *die, struct place *place)
{
    place->depth++;
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        place->scope = add_scope(walk->scopes, die, 0);
        place->in_function = true;
        return true; /* even without code of its own, it may hold a local class's methods */
    case DW_TAG_inlined_subroutine:
        place->scope = place->scope ? add_scope(walk->scopes, die, place->scope) : 0;
        return place->scope != 0;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        /* Most of a C++ unit is classes, and unless they are local, they only declare methods. */
        return place->in_function || !walk->is_cxx;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    default:
        return false;
    }
}

/* Returns the address of the zero byte that ends the children, or NULL if none were visited.
 * Going on from there keeps the walk linear: without DW_AT_sibling, which Clang never writes,
 * dwarf_siblingof would read a subtree again for each level above it. */
static unsigned char *visit_children(const struct walk *walk, Dwarf_Die *parent, struct place place)
{
    unsigned char *last_byte = walk->limit - 1;
    Dwarf_Die die;
    if (place.depth > MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return NULL;
    for (;;) {
        struct place below = place;
        unsigned char *end = visit(walk, &die, &below) ? visit_children(walk, &die, below) : NULL;
        Dwarf_Die next = {.cu = die.cu};
        if (end) {
            if (end >= last_byte)
                return last_byte;
            if (!end[1])
                return end + 1;
            next.addr = end + 1;
        } else {
            int status = dwarf_siblingof(&die, &next);
            /* After an error, claim the rest of the unit, so that no level reads it again. */
            if (status != 0)
                return status > 0 && next.addr ? next.addr : last_byte;
        }
        die = next;
    }
}

static unsigned char *end_of_unit(Dwarf_Die *root)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(root->cu);
    Dwarf_Off offset = dwarf_dieoffset(root);
    Dwarf_Off next;
    if (dwarf_nextcu(dwarf, offset - dwarf_cuoffset(root), &next, NULL, NULL, NULL, NULL) != 0)
        return NULL;
    /* The stated length may be a lie: libdw only hands out an entry inside the section. */
    Dwarf_Die last;
    if (next <= offset || !dwarf_offdie(dwarf, next - 1, &last) || last.cu != root->cu)
        return NULL;
    return (unsigned char *)last.addr + 1;
}

void scopes_index(struct scopes *scopes, Dwarf_Die *root)
{
    scopes->unit = root->cu;
    int language = dwarf_srclang(root);
    struct walk walk = {.scopes = scopes,
                        .limit = end_of_unit(root),
                        .is_cxx = language == DW_LANG_C_plus_plus ||
                                  language == DW_LANG_C_plus_plus_11 ||
                                  language == DW_LANG_C_plus_plus_14};
    if (walk.limit)
        visit_children(&walk, root, (struct place){0});
    ranges_sort(&scopes->ranges);
}

uint32_t scopes_find(const struct scopes *scopes, uint64_t address)
{
    uint32_t innermost = 0; /* a scope is numbered after those around it */
    for (const struct range *range = ranges_first(&scopes->ranges, address); range;
         range = ranges_next(&scopes->ranges, range, address))
        if (range->value > innermost)
            innermost = range->value;
    return innermost;
}

static uint32_t number_of(Dwarf_Die *die, unsigned name, uint32_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) != 0)
        return otherwise;
    return (uint32_t)value;
}

/* GCC may split a function in two and then inline the second part into the first. That looks like
 * recursion, except that the call is at the very place of the declaration, or nowhere. */
static bool is_part_of_caller(const struct scope *scope, const struct scope *caller, Dwarf_Die *die)
{
    return scope->name == caller->name &&
           (!scope->call_line ||
            (scope->call_line == number_of(die, DW_AT_decl_line, 0) &&
             number_of(die, DW_AT_call_column, 0) == number_of(die, DW_AT_decl_column, 0)));
}

const struct scope *scopes_get(struct scopes *scopes, uint32_t id, struct die_names *names)
{
    struct scope *scope = &scopes->all.items[id - 1];
    if (!scope->described) {
        Dwarf_Die die = {.addr = scope->die, .cu = scopes->unit};
        scope->name = die_names_get(names, &die);
        scope->call_file = number_of(&die, DW_AT_call_file, UINT32_MAX);
        scope->call_line = number_of(&die, DW_AT_call_line, 0);
        scope->is_part = scope->caller &&
                         is_part_of_caller(scope, scopes_get(scopes, scope->caller, names), &die);
        scope->described = true;
    }
    return scope;
}

void scopes_free(struct scopes *scopes)
{
    VEC_FREE(&scopes->all);
    VEC_FREE(&scopes->ranges);
}
