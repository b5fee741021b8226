#include "compile/directives.h"

#include "error/text.h"

#include <string.h>

static bool is_pair(const char *at, const char pair[2])
{
    return at[0] == pair[0] && at[1] == pair[1];
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static const char *past(const char *at, const char *ending)
{
    const char *found = strstr(at, ending);
    return found ? found + strlen(ending) : at + strlen(at);
}

/* Stops at `closer` or at the end of the line, which a backslash continues. */
static const char *up_to(const char *at, char closer)
{
    while (*at && *at != closer && *at != '\n')
        at += *at == '\\' && at[1] && (closer != '\n' || at[1] == '\n') ? 2 : 1;
    return at;
}

static const char *past_literal(const char *quote)
{
    const char *end = up_to(quote + 1, *quote);
    return end + (*end == *quote);
}

static const char *past_raw_string(const char *quote)
{
    enum { LONGEST_DELIMITER = 16 };
    char ending[LONGEST_DELIMITER + sizeof ")\""] = ")";
    size_t length = 0;
    for (; quote[1 + length] != '('; length++) {
        if (length == LONGEST_DELIMITER || strchr(" )\\\n", quote[1 + length]))
            return past_literal(quote);
        ending[1 + length] = quote[1 + length];
    }
    ending[1 + length] = '"';
    return past(quote + 2 + length, ending);
}

/* Of a number, it takes the digit separators too. */
static const char *past_word(const char *at)
{
    bool is_number = is_digit(*at);
    while (is_letter(*at) || is_digit(*at) || (is_number && *at == '\''))
        at++;
    return at;
}

static bool opens_raw_string(const char *word, const char *end)
{
    if (*end != '"' || end[-1] != 'R')
        return false;
    return end - word == 1 + (is_pair(word, "u8") ? 2 : strchr("uUL", *word) != NULL);
}

static const char *past_token(const char *at)
{
    const char *end = past_word(at);
    if (end > at)
        return opens_raw_string(at, end) ? past_raw_string(end) : end;
    if (*at == '"' || *at == '\'')
        return past_literal(at);
    if (is_pair(at, "//"))
        return up_to(at, '\n');
    return at + (is_pair(at, "\\\n") ? 2 : 1);
}

static const char *past_space(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\f' || is_pair(at, "/*"))
        at = *at == '/' ? past(at + 2, "*/") : at + 1;
    return at;
}

static bool read_directive(const char *hash, struct fcu_header_name *name)
{
    const char *at = past_space(hash + 1);
    if (!fcu_starts_with(at, "include"))
        return false;
    at = past_space(at + strlen("include"));
    if (*at != '"' && *at != '<')
        return false;
    const char *stops = *at == '"' ? "\"\n" : ">\n";
    *name = (struct fcu_header_name){at, strcspn(at + 1, stops) + 2};
    return at[name->length - 1] == stops[0];
}

bool fcu_next_include(const char *text, struct fcu_header_name *name)
{
    bool starts_line = !name->start;
    for (const char *at = past_space(starts_line ? text : name->start + name->length); *at;
         at = past_space(past_token(at))) {
        if (starts_line && *at == '#' && read_directive(at, name))
            return true;
        starts_line = *at == '\n';
    }
    return false;
}
