#include "symbolize/die_names.h"

#include <dwarf.h>

#include "symbolize/base/memory.h"
#include "symbolize/demangle.h"

/* Broken files can hold cycles. */
enum { MAX_REFERENCES = 8, MAX_NESTING = 32 };

/* The children of one entry, in the file's order. DWARF has no links to parents. */
struct family {
    VEC(void *) children;
};

static const struct family *family_of(struct die_names *names, Dwarf_Die *parent)
{
    uint32_t *slot = map_slot(&names->by_parent, (uintptr_t)parent->addr);
    if (!*slot) {
        struct family family = {0};
        Dwarf_Die child;
        for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
            VEC_PUSH(&family.children, child.addr);
        VEC_PUSH(&names->families, family);
        *slot = (uint32_t)names->families.count;
    }
    return &names->families.items[*slot - 1];
}

/* Descends from the unit's root, each time into the last child that does not start after `die`. */
static bool find_parent(struct die_names *names, Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        const struct family *family = family_of(names, parent);
        size_t low = 0;
        for (size_t high = family->children.count; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (family->children.items[middle] <= die->addr)
                low = middle + 1;
            else
                high = middle;
        }
        if (!low || family->children.items[low - 1] == die->addr)
            return low > 0;
        *parent = (Dwarf_Die){.addr = family->children.items[low - 1], .cu = die->cu};
    }
    return false;
}

static bool follow(Dwarf_Die *die, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, reference, &attribute), &target))
        return false;
    *die = target;
    return true;
}

static const char *mangled_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
    return name && is_mangled(name) ? name : NULL;
}

/* The length of a name without its template arguments. */
static int identifier_length(const char *name)
{
    static const char *const operators[] = {"operator<=>", "operator<<=", "operator<<",
                                            "operator<=", "operator<"};
    for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
        size_t length = strlen(operators[i]);
        if (strncmp(name, operators[i], length) == 0 &&
            (!name[length] || strchr("< ", name[length])))
            return (int)length;
    }
    size_t length = strcspn(name, "<");
    while (length && name[length - 1] == ' ')
        length--;
    return (int)length;
}

/* Whether a class without a name is a closure: it then has a call operator. */
static bool is_closure(Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member);
        if (name && strncmp(name, "operator()", strlen("operator()")) == 0)
            return true;
    }
    return false;
}

/* What the entry adds to its scope's name; NULL for blocks and anonymous namespaces. */
static const char *own_name(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    switch (dwarf_tag(die)) {
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        follow(die, DW_AT_signature);
        name = name ? name : dwarf_diename(die);
        return name && *name != '<' ? name : is_closure(die) ? LAMBDA_NAME : UNNAMED_NAME;
    case DW_TAG_subprogram: /* an OpenMP region is a part of the function around it */
        return name && strstr(name, "._omp_fn.") ? NULL : name;
    case DW_TAG_namespace:
    case DW_TAG_module:
        return name;
    default:
        return NULL;
    }
}

static const char *name_of(struct die_names *names, Dwarf_Die die, int depth);

static const char *scope_of(struct die_names *names, Dwarf_Die *die, const char *name, int depth)
{
    Dwarf_Die parent;
    if (!dwarf_diecu(die, &parent, NULL, NULL))
        return NULL;
    int language = dwarf_srclang(&parent);
    if (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
        language == DW_LANG_C11 || !find_parent(names, die, &parent))
        return NULL;
    /* What a namespace exports without mangling is extern "C". */
    if (name && dwarf_tag(&parent) == DW_TAG_namespace && dwarf_hasattr(die, DW_AT_external) &&
        !strchr(name, '<'))
        return NULL;
    return name_of(names, parent, depth + 1);
}

/* GCC gives no mangled name to a function that only one file can see. */
static char *name_from_scopes(struct die_names *names, Dwarf_Die die, int depth)
{
    for (int i = 0; i < MAX_REFERENCES; i++)
        if (!follow(&die, DW_AT_abstract_origin) && !follow(&die, DW_AT_specification))
            break;
    const char *name = own_name(&die);
    if (!name && !dwarf_diename(&die) && (depth == 0 || dwarf_tag(&die) == DW_TAG_subprogram))
        return NULL;
    const char *scope = scope_of(names, &die, name, depth);
    if (!name)
        return scope ? xstrdup(scope) : NULL;
    if (!identifier_length(name))
        return NULL;
    return xasprintf("%s%s%.*s", scope ? scope : "", scope ? "::" : "", identifier_length(name),
                     name);
}

static const char *name_of(struct die_names *names, Dwarf_Die die, int depth)
{
    if (depth > MAX_NESTING)
        return NULL;
    /* All the copies of a function share one entry here. */
    follow(&die, DW_AT_abstract_origin);
    uint32_t id = map_get(&names->by_die, (uintptr_t)die.addr);
    if (!id) {
        const char *mangled = dwarf_tag(&die) == DW_TAG_subprogram ? mangled_name(&die) : NULL;
        char *name = mangled ? demangle_symbol(mangled) : name_from_scopes(names, die, depth);
        VEC_PUSH(&names->names, name);
        id = (uint32_t)names->names.count;
        *map_slot(&names->by_die, (uintptr_t)die.addr) = id;
    }
    return names->names.items[id - 1];
}

const char *die_names_get(struct die_names *names, Dwarf_Die *function)
{
    return name_of(names, *function, 0);
}

void die_names_free(struct die_names *names)
{
    VEC_EACH (name, &names->names)
        free(*name);
    VEC_EACH (family, &names->families)
        VEC_FREE(&family->children);
    VEC_FREE(&names->names);
    VEC_FREE(&names->families);
    map_free(&names->by_die);
    map_free(&names->by_parent);
}
