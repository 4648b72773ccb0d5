#include "symbolize/demangle.h"

#include <setjmp.h>
#include <stdlib.h>

#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

/* After memory.h, which prepares for libiberty's declarations. */
#include <libiberty/demangle.h>

enum {
    MAX_MANGLED_BYTES = 16384, /* the demangler recurses as deep as a name is long */
    MAX_NAME_BYTES = 8192,
};

/* Back-references let a short name expand exponentially, and the printers cannot be told to stop,
 * so a full buffer jumps out of them. */
struct output {
    char text[MAX_NAME_BYTES];
    size_t length;
    bool is_rust;
    jmp_buf full;
};

static void put_bytes(const char *bytes, size_t size, void *context)
{
    struct output *out = context;
    size_t room = sizeof out->text - out->length;
    memcpy(out->text + out->length, bytes, size < room ? size : room);
    out->length += size < room ? size : room;
    if (size > room)
        longjmp(out->full, 1);
}

static void put(struct output *out, const char *text)
{
    put_bytes(text, strlen(text), out);
}

static bool is_clone_suffix(const char *word)
{
    static const char *const words[] = {"constprop",   "isra",    "part",   "cold",   "llvm",
                                        "lto_priv",    "clone",   "__uniq", "__part", "localalias",
                                        "specialized", "_omp_fn", "abi0"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strcmp(word, words[i]) == 0)
            return true;
    return *word && !word[strspn(word, "0123456789")];
}

/* Only known suffixes go: dots are also part of Go's and Rust's names. */
static void drop_suffixes(char *name)
{
    char *hash = strstr(name, ".llvm."); /* may be in hex */
    if (hash && hash > name)
        *hash = '\0';
    for (char *dot; (dot = strrchr(name, '.')) && dot > name && is_clone_suffix(dot + 1);)
        *dot = '\0';
}

static void put_component(struct output *out, struct demangle_component *node);

static void put_name(struct output *out, const char *name, size_t length)
{
    /* Clang numbers the closures that only one file can see: $_0, $_1. */
    if (length > 2 && starts_with(name, "$_"))
        put(out, LAMBDA_NAME);
    else if (!starts_with(name, "(anonymous namespace)"))
        put_bytes(name, length, out);
}

static void put_scoped(struct output *out, struct demangle_component *node)
{
    put_component(out, node->u.s_binary.left);
    if (out->length && !strchr(": ", out->text[out->length - 1])) /* or the scope is anonymous */
        put(out, "::");
    put_component(out, node->u.s_binary.right);
}

static const char *prefix_of(enum demangle_component_type type)
{
    switch (type) {
    case DEMANGLE_COMPONENT_GUARD:
        return "guard variable for ";
    case DEMANGLE_COMPONENT_VTABLE:
        return "vtable for ";
    case DEMANGLE_COMPONENT_TLS_INIT:
        return "TLS init function for ";
    case DEMANGLE_COMPONENT_TLS_WRAPPER:
        return "TLS wrapper function for ";
    /* These only decorate the name on their left. */
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
    case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
        return "";
    default:
        return NULL;
    }
}

static void put_component(struct output *out, struct demangle_component *node)
{
    if (!node)
        return;
    const char *prefix = prefix_of(node->type);
    if (prefix) {
        put(out, prefix);
        put_component(out, node->u.s_binary.left);
        return;
    }
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
        put_name(out, node->u.s_name.s, (size_t)node->u.s_name.len);
        break;
    case DEMANGLE_COMPONENT_SUB_STD: /* such as std::basic_ostream<char, ...> */
        put_bytes(node->u.s_string.string, strcspn(node->u.s_string.string, "<"), out);
        break;
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        put_scoped(out, node);
        break;
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        put_component(out, node->u.s_unary_num.sub);
        break;
    case DEMANGLE_COMPONENT_LAMBDA:
        put(out, LAMBDA_NAME);
        break;
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        put(out, UNNAMED_NAME);
        break;
    case DEMANGLE_COMPONENT_CONVERSION:
        put(out, "operator ");
        put_component(out, node->u.s_binary.left);
        break;
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
        put(out, "auto");
        break;
    default:
        cplus_demangle_print_callback(DMGL_ANSI, node, put_bytes, out);
    }
}

/* Removes generic arguments, as in Vec<T> and drop::<T>. Any other bracket opens a type, as in
 * <T as Drop>::drop. */
static void drop_rust_generics(char *name)
{
    char *out = name;
    size_t depth = 0;
    char previous = '<';
    for (const char *at = name; *at; at++) {
        char c = *at;
        if (c == '<' && (depth || !strchr("<[(& ", previous))) {
            if (!depth++ && out - name > 2 && out[-1] == ':')
                out -= strlen("::");
        } else if (!depth) {
            *out++ = c;
        } else if (c == '>' && previous != '-') {
            depth--;
        }
        previous = c;
    }
    *out = '\0';
}

/* Turns <Vec>::push into Vec::push, which is how the older mangling spells it. */
static void unwrap_rust_type(char *name)
{
    size_t end = strcspn(name, " >");
    if (name[0] == '<' && name[end] == '>') {
        memmove(name, name + 1, end - 1);
        memmove(name + end - 1, name + end + 1, strlen(name + end));
    }
}

/* Rust's older names are also valid C++ names, so it goes first. `memory` receives what to free. */
static bool put_demangled(struct output *out, const char *name, void **memory)
{
    if (setjmp(out->full)) {
        memset(out->text + out->length - 3, '.', 3);
        return true;
    }
    out->is_rust = true;
    if (rust_demangle_callback(name, 0, put_bytes, out))
        return true;
    out->is_rust = false;
    out->length = 0;
    if (starts_with(name, "_Z"))
        put_component(out, cplus_demangle_v3_components(name, DMGL_ANSI | DMGL_VERBOSE, memory));
    return out->length > 0;
}

/* GNU Fortran's `__mesh_MOD_refine` is `mesh::refine`, as its debug data would give it. */
static void rewrite_module_procedure(char *name)
{
    char *separator = starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    size_t length = separator ? (size_t)(separator - name - 2) : 0;
    if (!length || strspn(name + 2, "abcdefghijklmnopqrstuvwxyz0123456789_.") != length + 1)
        return;
    const char *procedure = separator + strlen("_MOD_");
    memmove(name, name + 2, length);
    name[length] = name[length + 1] = ':';
    memmove(name + length + 2, procedure, strlen(procedure) + 1);
}

bool is_mangled(const char *name)
{
    return starts_with(name, "_Z") || starts_with(name, "_R");
}

char *demangle_symbol(const char *raw)
{
    /* glibc calls its own functions through aliases with this prefix. */
    if (starts_with(raw, "__GI_"))
        raw += strlen("__GI_");
    char *name = xstrndup(raw, strcspn(raw, "@"));
    drop_suffixes(name);
    rewrite_module_procedure(name);
    if (!is_mangled(name) || strlen(name) > MAX_MANGLED_BYTES)
        return name;

    struct output out;
    out.length = 0;
    void *memory = NULL;
    if (put_demangled(&out, name, &memory)) {
        free(name);
        name = xmemdup(out.text, out.length, out.length + 1);
        if (out.is_rust) {
            drop_rust_generics(name);
            unwrap_rust_type(name);
        }
    }
    free(memory);
    return name;
}
