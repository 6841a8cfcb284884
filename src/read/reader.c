#include "read/reader.h"

#include "read/syntax.h"

const struct rule *rule_find(const struct rule *rules, const char *line, struct fields *fields)
{
    for (const struct rule *rule = rules; rule->pattern; rule++) {
        char first = *rule->pattern;
        if (first != *line && first != '*' && first != '%')
            continue;
        *fields = (struct fields){.rest = line};
        bool is_any = first == '*' && !rule->pattern[1];
        if ((is_any || pattern_scan(rule->pattern, line, fields)) &&
            (!rule->parse || rule->parse(fields)))
            return rule;
    }
    return NULL;
}

enum evidence rule_evidence(const struct rule *rules, const char *line)
{
    struct fields fields;
    const struct rule *rule = rule_find(rules, line, &fields);
    return rule ? rule->evidence : FOREIGN;
}

enum evidence reader_evidence(const struct reader *reader, const struct line *line)
{
    return reader->recognize ? reader->recognize(line) : rule_evidence(reader->rules, line->text);
}

bool is_count_line(struct fields *fields)
{
    return is_number(fields->rest);
}

void reading_leave_out(struct reading *reading)
{
    reading->is_left_out = true;
}

void reading_add_frame(struct reading *reading)
{
    builder_push_text(&reading->builder, &reading->fields.frame);
}

void reading_locate_frame(struct reading *reading)
{
    builder_locate(&reading->builder, reading->fields.frame.file, reading->fields.frame.line);
}

void reading_drop_uncounted(struct reading *reading)
{
    if (reading->builder.open)
        text_add(&reading->warning, "its last stack has no count, and is left out");
    builder_end(&reading->builder, 0);
}
