/* What the rules must know about a lock, a file or a module, besides its name. */
#include <inttypes.h>

#include "export/convert/base/reader.h"
#include "export/model/file_kinds.h"
#include "export/model/older_files.h"
#include "symbolize/base/memory.h"

static struct reader_lock named_lock(string_id name)
{
    return (struct reader_lock){name, {.symbol = name}};
}

static struct reader_lock describe_lock(struct reader *reader, uint64_t place)
{
    struct model *model = reader->model;
    if (place_kind(place) == PLACE_INTERPRETED)
        return named_lock(reader_name(reader, (ref)place));
    const struct code_module *module = code_module_of(reader->code, reader->file, place);
    uint64_t address = place_offset(place), offset = 0;
    if (!module)
        return (struct reader_lock){.name = model_add_format(model, "0x%" PRIx64, address)};
    const char *symbol = symbol_lookup_data(module->symbols, address, &offset);
    if (!symbol)
        return (struct reader_lock){
            model_add_format(model, "%s+0x%" PRIx64, lbasename(module->path), address),
            {.address = address}};
    if (strcmp(symbol, "_PyRuntime") == 0) /* its mutexes and conditions make up that lock */
        return named_lock(model_add_string(model, "GIL"));
    struct model_variable variable = {model_add_string(model, symbol), address - offset};
    return (struct reader_lock){offset ? model_add_format(model, "%s+0x%" PRIx64, symbol, offset)
                                       : variable.symbol,
                                variable};
}

struct reader_lock reader_lock(struct reader *reader, uint64_t place)
{
    if (!place)
        return (struct reader_lock){0};
    return *VEC_AT_KEY(&reader->locks, &reader->objects, place, describe_lock(reader, place));
}

module_id reader_module(struct reader *reader, const struct code_module *module)
{
    bool is_library = symbol_module_status(module->symbols) == SYMBOL_OK
                          ? !symbol_module_is_executable(module->symbols)
                          : older_files_is_library(module->path); /* only its name is left */
    struct model_module row = {.path = model_add_string(reader->model, module->path),
                               .is_library = is_library};
    row.build_id = model_add_string(reader->model, module->build_id);
    return model_add_module(reader->model, row);
}

enum file_kind reader_file_kind(struct reader *reader, const struct call_row *row)
{
    enum file_kind kind = row->file_kind < FILE_KINDS ? row->file_kind : FILE_UNKNOWN;
    bool may_be_map = kind == FILE_STORED && row->action == ACTION_WRITE;
    if (reader->header->revision && !may_be_map)
        return kind;
    const char *name = model_string(reader->model, reader_name(reader, row->name));
    return may_be_map ? file_kind_of_stored(name) : older_files_kind(name);
}
