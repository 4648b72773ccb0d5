/* The interpreters whose scripts are in no stack. Each is known by its own frames. */
#include "export/convert/base/reader.h"
#include "export/model/measures.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

enum language { NO_LANGUAGE = 1, PERL, PHP, RUBY, HIDDEN_PYTHON, LANGUAGES };

static const struct {
    const char *functions[5]; /* that run a script, by how their names start */
    const char *note;
} languages[LANGUAGES] = {
    [PERL] =
        {{"perl_run", "Perl_runops_", "Perl_pp_"},
         "the Perl script's frames are not seen; stacks have only the interpreter's functions"},
    [PHP] = {{"php_execute_script", "zend_execute", "zend_eval_string", "zend_call_function"},
             "the PHP script's frames are not seen; stacks have only the interpreter's functions"},
    [RUBY] =
        {{"ruby_run_node", "ruby_exec_node", "rb_vm_exec", "rb_eval_string"},
         "the Ruby script's frames are not seen; stacks have only the interpreter's functions"},
    [HIDDEN_PYTHON] = {{"_PyEval_EvalFrame"},
                       "the Python script's frames are not seen, because the interpreter's symbols "
                       "are not exported; link it with -rdynamic"},
};

/* The library finds an interpreter by what it exports. `is_known` says that there is one in it. */
static bool hides_python(struct reader *reader, module_id id, bool is_known)
{
    const char *path = model_string(reader->model, reader->model->modules.items[id].path);
    VEC_EACH (module, &reader->code->modules)
        if (module->is_used && strcmp(module->path, path) == 0)
            return (is_known || symbol_module_has_python(module->symbols)) &&
                   !code_module_lacks(module, SYMBOL_NAMES) &&
                   code_module_status(module) == SYMBOL_OK &&
                   !symbol_module_exports(module->symbols, "PyEval_EvalCode");
    return false;
}

/* What has been found out, by id; 0 until asked for. */
struct verdicts {
    uint8_t *modules, *frames, *stacks;
};

static enum language language_of_frame(struct reader *reader, struct verdicts *known, frame_id id)
{
    const struct model_frame *frame = &reader->model->frames.items[id];
    if (!frame->module)
        return NO_LANGUAGE;
    const char *function = model_string(reader->model, frame->function);
    for (enum language language = PERL; language < LANGUAGES; language++)
        if (starts_with_any(function, languages[language].functions))
            return language != HIDDEN_PYTHON || hides_python(reader, frame->module, true)
                       ? language
                       : NO_LANGUAGE;
    uint8_t *of_module = &known->modules[frame->module];
    if (!*of_module)
        *of_module = hides_python(reader, frame->module, false) ? HIDDEN_PYTHON : NO_LANGUAGE;
    return *of_module;
}

static enum language language_of_stack(struct reader *reader, struct verdicts *known, stack_id id)
{
    const struct model *model = reader->model;
    const struct model_stack *stack = &model->stacks.items[id];
    for (uint32_t i = 0; !known->stacks[id] && i < stack->depth; i++) {
        frame_id frame = model->stack_frames.items[stack->first + i];
        if (!known->frames[frame])
            known->frames[frame] = language_of_frame(reader, known, frame);
        if (known->frames[frame] != NO_LANGUAGE)
            known->stacks[id] = known->frames[frame];
    }
    return known->stacks[id] = known->stacks[id] ? known->stacks[id] : NO_LANGUAGE;
}

void read_unseen_scripts(struct reader *reader)
{
    static const enum source with_stacks[] = {SOURCE_HEAP, SOURCE_IO, SOURCE_CPU};
    const struct model *model = reader->model;
    struct verdicts known = {xcalloc(model->modules.count, 1), xcalloc(model->frames.count, 1),
                             xcalloc(model->stacks.count, 1)};
    struct map noted = {0};
    for (size_t i = 0; i < ARRAY_SIZE(with_stacks); i++)
        for (struct tally tally = {0}; tally_next(model, with_stacks[i], &tally);) {
            enum language language = language_of_stack(reader, &known, tally.stack);
            string_id program = model_program_name(&model->processes.items[tally.process]);
            if (language != NO_LANGUAGE &&
                !(*map_slot(&noted, (uint64_t)program << 8 | language))++)
                reader_note(reader, NOTE_SYMBOLS, tally.process, "for %s, %s",
                            model_string(model, program), languages[language].note);
        }
    map_free(&noted);
    free(known.modules);
    free(known.frames);
    free(known.stacks);
}
