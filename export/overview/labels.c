/* A word says most if the program's other runs lack it, and if it names a file that the run read
 * but did not write. That finds a compiler's source file among its flags, outputs and temporary
 * files, without knowing any program's options. */
#include "export/overview/labels.h"

#include "symbolize/base/memory.h"

enum { LABEL_BYTES = 64, WORD_BYTES = 40, MOST_TELLING_WORDS = 3 };
enum { WAS_READ = 1, WAS_WRITTEN = 2 };

#define GAP "..."

/* A narrow slice shows only the start of its name, so files come straight after the program. */
enum form { FORM_WHOLE, FORM_WITH_GAPS, FORM_FILES };

struct word {
    const char *text;
    size_t length;
    uint32_t lines; /* of its program's, that have it */
    bool follows_gap, is_file, is_input, is_inherited, is_chosen;
};

struct command {
    struct word program;
    uint64_t key; /* of the program */
    VEC(struct word) arguments;
};

static struct word base_of(struct word word)
{
    const char *slash = memrchr(word.text, '/', word.length - 1);
    if (slash) {
        word.length -= slash + 1 - word.text;
        word.text = slash + 1;
    }
    return word;
}

static bool same_words(struct word a, struct word b)
{
    return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

static struct word whole_word(const char *text)
{
    return (struct word){.text = text, .length = strlen(text)};
}

static void add_words(struct command *command, const char *text)
{
    static const char spaces[] = " \t\n";
    for (size_t length; *(text += strspn(text, spaces)); text += length) {
        length = strcspn(text, spaces);
        VEC_PUSH(&command->arguments, (struct word){.text = text, .length = length});
    }
}

/* A path may have spaces in it, and a script's comes after its interpreter's. */
static size_t place_of_program(const struct command *command, const char *program)
{
    const struct word *words = command->arguments.items;
    for (size_t place = 0; strchr("/.", *words->text) && place < command->arguments.count; place++)
        if (same_words(base_of(words[place]), whole_word(program)))
            return place;
    return 0;
}

static void parse(const struct model *model, const struct model_process *process,
                  struct command *command)
{
    command->arguments.count = 0;
    add_words(command, model_string(model, process->command_line));
    /* The words on both sides of a cut may be halves. */
    if (process->command_end && command->arguments.count > 1) {
        size_t cut = --command->arguments.count;
        add_words(command, strchrnul(model_string(model, process->command_end), ' '));
        if (cut < command->arguments.count)
            command->arguments.items[cut].follows_gap = true;
    }
    command->program = whole_word(model_string(model, process->name));
    if (command->arguments.count) {
        struct word *words = command->arguments.items;
        size_t place = place_of_program(
            command, model_string(model, process->program ? process->program : process->name));
        command->program = base_of(words[place]);
        command->arguments.count -= place + 1;
        memmove(words, words + place + 1, command->arguments.count * sizeof *words);
    }
    command->key = hash_bytes(command->program.text, command->program.length);
}

static uint64_t key_of(uint64_t owner, struct word word)
{
    return hash_mix(hash_mix(0, owner), hash_bytes(word.text, word.length));
}

static void note_files(struct labels *labels)
{
    const struct model *model = labels->model;
    uint8_t *uses = xcalloc(model->strings.count, sizeof *uses);
    VEC_EACH (total, &model->totals.call_totals)
        if (total->category == CATEGORY_IO)
            uses[total->object] |= (total->action == ACTION_READ ? WAS_READ : 0) |
                                   (total->action == ACTION_WRITE ? WAS_WRITTEN : 0);
    for (string_id path = 1; path < model->strings.count; path++)
        if (uses[path])
            *map_slot(&labels->files, key_of(0, base_of(whole_word(model_string(model, path))))) |=
                uses[path];
    free(uses);
}

static void count_word(struct labels *labels, struct map *last_lines, uint64_t key, process_id id)
{
    uint32_t *last = map_slot(last_lines, key);
    *map_slot(&labels->words, key) += *last != id;
    *last = id;
}

static void count_words(struct labels *labels)
{
    const struct model *model = labels->model;
    struct map seen = {0}, last_lines = {0};
    struct command command = {0};
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if ((*map_slot(&seen, (uint64_t)process->command_line << 32 | process->command_end))++)
            continue;
        parse(model, process, &command);
        ++*map_slot(&labels->lines, command.key);
        VEC_EACH (word, &command.arguments) {
            count_word(labels, &last_lines, key_of(command.key, *word), id);
            if (base_of(*word).length < word->length)
                count_word(labels, &last_lines, key_of(command.key, base_of(*word)), id);
        }
    }
    VEC_FREE(&command.arguments);
    map_free(&seen);
    map_free(&last_lines);
}

/* A path is cut to its base name, unless its folder is what tells it apart. */
static void judge(const struct labels *labels, const struct command *command, struct word *word)
{
    word->lines = map_get(&labels->words, key_of(command->key, *word));
    if (*word->text == '-' || word->text[word->length - 1] == '/' ||
        memmem(word->text, word->length, "://", strlen("://")))
        return;
    struct word base = base_of(*word);
    uint32_t uses = map_get(&labels->files, key_of(0, base));
    word->is_file = uses;
    word->is_input = uses == WAS_READ;
    if (map_get(&labels->words, key_of(command->key, base)) == word->lines) {
        word->text = base.text;
        word->length = base.length;
    }
}

/* What a parent was told by its own caller means more than a temporary name that it made up. */
static void find_inherited(const struct model *model, process_id parent, struct command *command,
                           uint32_t lines)
{
    const struct model_process *process = &model->processes.items[parent];
    const char *start = model_string(model, process->command_line),
               *end = model_string(model, process->command_end);
    size_t start_bytes = strlen(start), end_bytes = strlen(end);
    VEC_EACH (word, &command->arguments)
        word->is_inherited =
            word->lines < lines && (memmem(start, start_bytes, word->text, word->length) ||
                                    memmem(end, end_bytes, word->text, word->length));
}

static bool says_more(const struct word *a, const struct word *b)
{
    int order = COMPARE(a->is_input, b->is_input);
    order = order ? order : COMPARE(*a->text != '-', *b->text != '-');
    order = order ? order : COMPARE(a->is_inherited, b->is_inherited);
    return order ? order > 0 : a->lines < b->lines;
}

static bool is_shown(const struct command *command, const struct word *word)
{
    VEC_EACH (other, &command->arguments)
        if (other->is_chosen && same_words(*other, *word))
            return true;
    return false;
}

/* Returns false if it does not fit into the bytes that are left. */
static bool choose(struct word *word, size_t *room)
{
    size_t bytes = 1 + (word->length < WORD_BYTES ? word->length : WORD_BYTES);
    if (!word->is_chosen && bytes <= *room) {
        *room -= bytes;
        word->is_chosen = true;
    }
    return word->is_chosen;
}

/* Takes the words that say most, up to one that no other line has. Returns whether they are enough,
 * as files are; a bare number means little without the words around it. */
static bool choose_telling(struct command *command, uint32_t lines, size_t *room)
{
    int count = 0, files = 0;
    for (bool unique = false; !unique && count < MOST_TELLING_WORDS; count++) {
        struct word *best = NULL;
        VEC_EACH (word, &command->arguments)
            if (word->lines < lines && (!best || says_more(word, best)) && !is_shown(command, word))
                best = word;
        if (!best || !choose(best, room))
            break;
        if (!best->is_file && best > command->arguments.items && *best[-1].text == '-')
            choose(best - 1, room);
        files += best->is_file;
        unique = best->lines == 1;
    }
    return count && files == count;
}

/* Adds the line's first input, its last word and as much of its start as fits. */
static void choose_context(struct command *command, size_t *room)
{
    VEC_EACH (word, &command->arguments)
        if (word->is_input && choose(word, room))
            break;
    if (!is_shown(command, VEC_LAST(&command->arguments)))
        choose(VEC_LAST(&command->arguments), room);
    VEC_EACH (word, &command->arguments)
        if (!choose(word, room))
            break;
}

typedef VEC(char) label_text;

static void put(label_text *label, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        VEC_PUSH(label, text[i]);
}

/* A word that is too long loses its middle, between characters. */
static void put_word(label_text *label, struct word word, size_t most_bytes)
{
    size_t head = word.length, tail = word.length;
    if (word.length > most_bytes) {
        head = most_bytes / 3;
        tail = word.length - (most_bytes - head - strlen(GAP));
        while (head && (word.text[head] & 0xc0) == 0x80)
            head--;
        while (tail < word.length && (word.text[tail] & 0xc0) == 0x80)
            tail++;
    }
    put(label, word.text, head);
    put(label, GAP, head < tail ? strlen(GAP) : 0);
    put(label, word.text + tail, word.length - tail);
}

static char *spell(const struct command *command, enum form form)
{
    label_text label = {0};
    put_word(&label, command->program, LABEL_BYTES);
    bool in_gap = false;
    VEC_EACH (word, &command->arguments) {
        bool shown = form == FORM_WHOLE || word->is_chosen;
        if (form != FORM_FILES && !in_gap && (!shown || word->follows_gap))
            put(&label, " " GAP, strlen(" " GAP));
        in_gap = !shown;
        if (shown) {
            VEC_PUSH(&label, ' ');
            put_word(&label, *word, form == FORM_WHOLE ? LABEL_BYTES : WORD_BYTES);
        }
    }
    if (form == FORM_FILES)
        put(&label, " " GAP, strlen(" " GAP));
    VEC_PUSH(&label, '\0');
    return label.items;
}

static enum form shorten(struct labels *labels, process_id parent, struct command *command)
{
    if (!labels->has_counted) {
        note_files(labels);
        count_words(labels);
        labels->has_counted = true;
    }
    VEC_EACH (word, &command->arguments)
        judge(labels, command, word);
    uint32_t lines = map_get(&labels->lines, command->key);
    find_inherited(labels->model, parent, command, lines);
    size_t most_for_program = LABEL_BYTES - WORD_BYTES - 1;
    size_t room =
        LABEL_BYTES -
        (command->program.length < most_for_program ? command->program.length : most_for_program);
    if (choose_telling(command, lines, &room))
        return FORM_FILES;
    choose_context(command, &room);
    return FORM_WITH_GAPS;
}

char *labels_name(struct labels *labels, process_id id)
{
    const struct model_process *process = &labels->model->processes.items[id];
    if (process->title)
        return xstrdup(model_string(labels->model, process->title));
    struct command command = {0};
    parse(labels->model, process, &command);
    size_t bytes = command.program.length;
    VEC_EACH (word, &command.arguments)
        bytes += 1 + word->length;
    bool is_whole = bytes <= LABEL_BYTES || !command.arguments.count;
    char *name =
        spell(&command, is_whole ? FORM_WHOLE : shorten(labels, process->parent, &command));
    VEC_FREE(&command.arguments);
    return name;
}

void labels_free(struct labels *labels)
{
    map_free(&labels->lines);
    map_free(&labels->words);
    map_free(&labels->files);
}
