#include "runtimes/python/objects.h"

#include "profile/pattern.h"

#include <stdlib.h>
#include <unistr.h>

enum {
    WORD = sizeof(uint64_t),
    LONGEST_STRING = 4096,
    LONGEST_TABLE = 1 << 20,
    MOST_ATTRIBUTES = 256
};

static uint64_t word(struct python_memory *memory, uint64_t address)
{
    return block_cache_word(&memory->objects, address);
}

bool python_has_type(struct python_memory *memory, uint64_t object, const char *pattern)
{
    enum { TYPE_NAME = 24 };
    char name[32] = "";
    uint64_t type = object % WORD ? 0 : word(memory, object + PYTHON_TYPE),
             address = type ? word(memory, type + TYPE_NAME) : 0;
    /* A core lacks what is read-only. */
    return address &&
           (block_cache_read(&memory->objects, address, name, sizeof(name) - 1) ||
            (memory->image &&
             image_read(memory->image, address - memory->bias, name, sizeof(name) - 1))) &&
           pattern_matches_name(pattern, name);
}

bool python_read_string(struct python_memory *memory, uint64_t string, struct text *text)
{
    enum { STATE = 32, COMPACT = 32, ASCII = 64 };
    uint64_t length = word(memory, string + PYTHON_SIZE),
             state = block_cache_number(&memory->objects, string + STATE, 1),
             width = state >> 2 & 7, header = memory->layout.ascii;
    header += state & ASCII ? 0 : (memory->layout.minor >= 12 ? 2 : 3) * WORD;
    if (!(state & COMPACT) || length > LONGEST_STRING || (width != 1 && width != 2 && width != 4))
        return false;
    text_add(text, "");
    for (uint64_t i = 0; i < length; i++) {
        uint8_t bytes[4];
        ucs4_t character =
            (ucs4_t)block_cache_number(&memory->objects, string + header + i * width, width);
        int size = u8_uctomb(bytes, character, sizeof(bytes));
        if (!character)
            return false;
        text_append(text, size > 0 ? (const char *)bytes : "?", size > 0 ? (size_t)size : 1);
    }
    return true;
}

/* `values` is 0 for a dictionary that has them beside its keys. */
static uint64_t look_up(struct python_memory *memory, uint64_t keys, uint64_t values,
                        const char *name)
{
    bool is_old = memory->layout.minor < 11,
         has_hashes = is_old || !block_cache_number(&memory->objects, keys + 10, 1);
    uint64_t size = word(memory, keys + WORD), count = word(memory, keys + (is_old ? 32 : 24)),
             entry = keys +
                     (is_old ? 40 + size * (size > 0x80 ? 2 : 1)
                             : 32 + (UINT64_C(1)
                                     << (block_cache_number(&memory->objects, keys + 9, 1) & 31)));
    AUTO_FREE struct text key = {0};
    for (uint64_t i = 0; keys && i < MIN(count, MOST_ATTRIBUTES);
         i++, entry += UINT64_C(2) * WORD) {
        entry += has_hashes ? WORD : 0;
        text_cut(&key, 0);
        if (python_read_string(memory, word(memory, entry), &key) && strcmp(key.data, name) == 0)
            return word(memory, values ? values + i * WORD : entry + WORD);
    }
    return 0;
}

/* From 3.11, an instance has a dictionary only once that is asked for. Until then, its class has
 * the keys. */
uint64_t python_attribute(struct python_memory *memory, uint64_t object, const char *name)
{
    enum {
        OWN_DICTIONARY = 16,
        MANAGED_DICTIONARY = -3 * WORD,
        DICTIONARY_KEYS = 32,
        DICTIONARY_VALUES = 40
    };
    unsigned minor = memory->layout.minor;
    uint64_t dictionary = word(
                 memory, object + (uint64_t)(minor < 11 ? OWN_DICTIONARY : MANAGED_DICTIONARY)),
             values_header = minor >= 13 ? WORD : 0;
    if (dictionary && dictionary % 2 == 0) {
        uint64_t values = word(memory, dictionary + DICTIONARY_VALUES);
        return look_up(memory, word(memory, dictionary + DICTIONARY_KEYS),
                       values ? values + values_header : 0, name);
    }
    uint64_t values = minor == 11   ? word(memory, object - UINT64_C(4) * WORD)
                      : minor == 12 ? dictionary + 1
                                    : object + UINT64_C(2) * WORD + values_header;
    return minor < 11 ? 0
                      : look_up(memory,
                                word(memory, word(memory, object + PYTHON_TYPE) +
                                                 memory->layout.shared_keys),
                                values, name);
}

/* The content of a bytes object. */
struct table {
    struct python_memory *memory;
    uint64_t at, end;
};

static struct table open_table(struct python_memory *memory, uint64_t pointer_at)
{
    enum { CONTENT = 32 };
    uint64_t bytes = word(memory, pointer_at), size = word(memory, bytes + PYTHON_SIZE);
    return (struct table){memory, bytes + CONTENT, bytes + CONTENT + MIN(size, LONGEST_TABLE)};
}

static uint8_t next_byte(struct table *table)
{
    return table->at < table->end
               ? (uint8_t)block_cache_number(&table->memory->objects, table->at++, 1)
               : 0;
}

/* Six bits a byte, and the seventh says that more follow. */
static uint64_t next_number(struct table *table, bool is_big_endian)
{
    uint64_t number = 0;
    uint8_t byte = 64;
    for (unsigned shift = 0; (byte & 64) && shift < 36; shift += 6) {
        byte = next_byte(table);
        number =
            is_big_endian ? number << 6 | (byte & 63U) : number | (uint64_t)(byte & 63) << shift;
    }
    return number;
}

/* An entry begins with its form and its length; the columns that follow are skipped. */
static int64_t follow_locations(struct table *table, uint64_t instruction, int64_t line)
{
    enum { BEGINS = 128, ONE_LINE = 10, NO_COLUMNS = 13, NO_PLACE = 15 };
    for (uint64_t end = 0; table->at < table->end;) {
        uint8_t first = next_byte(table), form = first >> 3 & 15;
        if (!(first & BEGINS))
            continue;
        uint64_t step = form >= NO_COLUMNS && form != NO_PLACE ? next_number(table, false) : 0;
        line += form >= ONE_LINE && form < NO_COLUMNS ? form - ONE_LINE
                : step % 2                            ? -(int64_t)(step / 2)
                                                      : (int64_t)(step / 2);
        if ((end += (first & 7U) + 1) > instruction)
            break;
    }
    return line;
}

uint32_t python_line(struct python_memory *memory, uint64_t code, uint64_t instruction)
{
    const struct python_layout *layout = &memory->layout;
    struct table table = open_table(memory, code + layout->lines);
    int64_t line =
        (int64_t)block_cache_number(&memory->objects, code + layout->first_line, sizeof(int32_t));
    if (layout->minor >= 11)
        return (uint32_t)follow_locations(&table, instruction, line);
    /* Pairs of steps. In 3.10 the line's step comes before the bytes that it is for, and earlier it
     * came after them. */
    for (uint64_t end = 0; table.at < table.end && end <= 2 * instruction;) {
        end += next_byte(&table);
        int8_t step = (int8_t)next_byte(&table);
        line += (layout->minor == 10 ? step != INT8_MIN : end <= 2 * instruction) ? step : 0;
    }
    return (uint32_t)line;
}

uint64_t python_guarded_depth(struct python_memory *memory, uint64_t code, uint64_t instruction)
{
    for (struct table table = open_table(memory, code + memory->layout.handlers);
         table.at < table.end;) {
        uint64_t start = next_number(&table, true), length = next_number(&table, true);
        next_number(&table, true); /* the handler */
        uint64_t depth = next_number(&table, true) / 2;
        if (instruction - start < length)
            return depth;
    }
    return 0;
}
