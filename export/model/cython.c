/* A function's symbol is a prefix, its scopes and its name: __pyx_pf_4grid_4Grid_2fill. A scope has
 * its length before it, and the name of a `def` function has a serial number, unless it is 0. */
#include "export/model/cython.h"

#include <ctype.h>
#include <stdlib.h>

#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

static const char DIGITS[] = "0123456789";

bool cython_generated(const char *symbol)
{
    return starts_with(symbol, "__pyx_") || starts_with(symbol, "__Pyx_");
}

/* Returns what follows the prefix, or NULL. */
static const char *skip_prefix(const char *symbol, bool *is_numbered)
{
    static const char *const prefixes[] = {"__pyx_f_", "__pyx_pf_", "__pyx_pw_", "__pyx_gb_",
                                           "__pyx_lambda_funcdef_"};
    /* A function of fused types has one version for each: __pyx_fuse_0_1__pyx_f_4grid_sum. */
    if (starts_with(symbol, "__pyx_fuse_"))
        symbol = strstr(symbol + 1, "__pyx_");
    for (size_t i = 0; symbol && i < ARRAY_SIZE(prefixes); i++)
        if (starts_with(symbol, prefixes[i])) {
            *is_numbered = i > 0;
            return symbol + strlen(prefixes[i]);
        }
    return NULL;
}

struct scope {
    const char *name, *rest; /* NULL if there is none */
    int length;
};

static struct scope first_scope(const char *text)
{
    char *name;
    unsigned long length = isdigit((unsigned char)*text) ? strtoul(text, &name, 10) : 0;
    return length && length < strlen(name) && name[length] == '_' && name[length + 1]
               ? (struct scope){name, name + length + 1, (int)length}
               : (struct scope){0};
}

/* Passes the packages and the module, which is the first scope unless the file's name tells. */
static const char *skip_module(const char *text, const char *module)
{
    for (struct scope scope = first_scope(text); scope.name; scope = first_scope(scope.rest))
        if (strncmp(module, scope.name, scope.length) == 0 && module[scope.length] == '.') {
            struct scope next = first_scope(scope.rest); /* a package may have its module's name */
            bool repeats =
                next.length == scope.length && !strncmp(next.name, scope.name, scope.length);
            return repeats ? next.rest : scope.rest;
        }
    return first_scope(text).rest;
}

/* 4load_data could also be `data` in a scope `load`, but a class starts with a capital. */
static bool is_serial_number(struct scope scope)
{
    return !isdigit((unsigned char)*scope.rest) &&
           !isupper((unsigned char)scope.name[strspn(scope.name, "_")]);
}

char *cython_function_name(const char *symbol, const char *module)
{
    if (!cython_generated(symbol))
        return NULL;
    if (starts_with(symbol, "__pyx_pymod_exec_"))
        return xstrdup("<module>");
    bool is_numbered;
    const char *rest = skip_prefix(symbol, &is_numbered);
    if (!rest || !(rest = skip_module(rest, module)))
        return NULL;
    char *name = xcalloc(strlen(rest) + 1, 1), *end = name;
    for (struct scope scope = first_scope(rest);
         scope.name && !(is_numbered && is_serial_number(scope));
         scope = first_scope(rest = scope.rest)) {
        end = mempcpy(end, scope.name, scope.length);
        *end++ = '.';
    }
    rest += strspn(rest, DIGITS);
    if (cython_generated(rest)) { /* such as __pyx_unpickle_Grid */
        free(name);
        return NULL;
    }
    stpcpy(end, rest);
    return name;
}
