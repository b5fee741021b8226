#include "image/mangling.h"

#include "error/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARTS = 64, MAX_DEPTH = 32 };

typedef struct {
    const char *at;
    char *name;
    size_t length;
    size_t plain_length; /* of the name before its template arguments, or 0 until they begin */
    struct {
        size_t start, length;
    } parts[MAX_PARTS]; /* of the name so far, which the symbol may repeat by their numbers */
    size_t part_count;
    int depth;
} reader;

static bool put_part(reader *in, const char *text, size_t length)
{
    if (length >= FCU_SOURCE_NAME_BYTES - in->length)
        return false;
    memcpy(in->name + in->length, text, length);
    in->length += length;
    in->name[in->length] = '\0';
    return true;
}

static bool put(reader *in, const char *text)
{
    return put_part(in, text, strlen(text));
}

static bool take(reader *in, char letter)
{
    bool found = *in->at == letter;
    in->at += found;
    return found;
}

static bool at_identifier(reader *in)
{
    /* L marks what is static. */
    const char *digit = in->at + (*in->at == 'L');
    if (*digit < '1' || *digit > '9')
        return false;
    in->at = digit;
    return true;
}

static bool read_text(reader *in, const char **text, size_t *length)
{
    char *end = NULL;
    *length = at_identifier(in) ? strtoul(in->at, &end, 10) : 0;
    if (!*length || *length >= FCU_SOURCE_NAME_BYTES || memchr(end, '\0', *length))
        return false;
    *text = end;
    in->at = end + *length;
    return true;
}

/* Adds to the qualified name that begins at `start`. ABI tags are no part of a name in the source. */
static bool read_identifier(reader *in, size_t start)
{
    const char *text = NULL;
    size_t length = 0;
    if (!read_text(in, &text, &length))
        return false;
    bool is_hidden = fcu_starts_with(text, "_GLOBAL__N") || fcu_starts_with(text, "_INTERNAL_");
    bool read = is_hidden || (put(in, in->length > start ? "::" : "") && put_part(in, text, length));
    while (read && take(in, 'B'))
        read = read_text(in, &text, &length);
    return read;
}

static void note_part(reader *in, size_t start)
{
    if (in->part_count < MAX_PARTS) {
        in->parts[in->part_count].start = start;
        in->parts[in->part_count++].length = in->length - start;
    }
}

/* After an S: "_" is the first part, and "0_" the second, counting on in base 36. */
static bool read_repeat(reader *in)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t index = 0;
    if (!take(in, '_')) {
        for (const char *digit; *in->at && index < MAX_PARTS && (digit = strchr(digits, *in->at)); in->at++)
            index = index * strlen(digits) + (size_t)(digit - digits);
        index = take(in, '_') ? index + 1 : MAX_PARTS;
    }
    return index < in->part_count && put_part(in, in->name + in->parts[index].start, in->parts[index].length);
}

static bool read_arguments(reader *in);

/* A name of several parts is between N and E, except that `std::` takes none. */
static bool read_name(reader *in)
{
    size_t start = in->length;
    bool nested = take(in, 'N');
    bool is_abbreviated = take(in, 'S');
    bool is_repeat = is_abbreviated && !take(in, 't');
    if (is_repeat ? !read_repeat(in) : !put(in, is_abbreviated ? "std" : "") || !read_identifier(in, start))
        return false;
    if (!is_repeat)
        note_part(in, start);
    while (nested ? !take(in, 'E') : *in->at == 'I') {
        if (!(take(in, 'I') ? read_arguments(in) : read_identifier(in, start)))
            return false;
        note_part(in, start);
    }
    return true;
}

static const char *builtin_type(char letter)
{
    static const char letters[] = "vbcahstijlmxynofd";
    static const char *const names[] = {"void",
                                        "bool",
                                        "char",
                                        "signed char",
                                        "unsigned char",
                                        "short",
                                        "unsigned short",
                                        "int",
                                        "unsigned int",
                                        "long",
                                        "unsigned long",
                                        "long long",
                                        "unsigned long long",
                                        "__int128",
                                        "unsigned __int128",
                                        "float",
                                        "double"};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : NULL;
}

static bool read_number(reader *in)
{
    char type = *in->at;
    if (!builtin_type(type))
        return false;
    in->at++;
    if (take(in, 'n') && !put(in, "-"))
        return false;
    const char *digits = in->at;
    in->at += strspn(digits, "0123456789");
    return (type == 'b' ? put(in, *digits == '0' ? "false" : "true")
                        : put_part(in, digits, (size_t)(in->at - digits))) &&
           take(in, 'E');
}

/* Those that are built in or have a name, and pointers to them. */
static bool read_type(reader *in)
{
    const char *builtin = builtin_type(*in->at);
    if (builtin) {
        in->at++;
        return put(in, builtin);
    }
    if (in->depth == MAX_DEPTH)
        return false;
    size_t start = in->length;
    bool is_pointer = take(in, 'P');
    bool is_const = !is_pointer && take(in, 'K');
    bool read = false;
    in->depth++;
    if (is_pointer)
        read = read_type(in) && put(in, " *");
    else if (is_const)
        read = put(in, "const ") && read_type(in) && in->name[in->length - 1] != '*';
    else
        read = read_name(in);
    in->depth--;
    if (is_pointer || is_const)
        note_part(in, start);
    return read;
}

static bool read_arguments(reader *in)
{
    const char *separator = "";
    bool in_pack = false;
    if (!in->plain_length)
        in->plain_length = in->length;
    for (bool read = put(in, "<"); read;) {
        if (take(in, 'E')) {
            if (!in_pack)
                return put(in, ">");
            in_pack = false;
        } else if (!in_pack && take(in, 'J')) {
            in_pack = true;
        } else {
            read = put(in, separator) && (take(in, 'L') ? read_number(in) : read_type(in));
            separator = ", ";
        }
    }
    return false;
}

bool fcu_source_name(char name[FCU_SOURCE_NAME_BYTES], const char *symbol)
{
    reader in = {.at = symbol, .name = name};
    bool is_mangled = take(&in, '_') && take(&in, 'Z');
    if (is_mangled && read_name(&in) && in.length)
        return true;
    if (in.plain_length)
        name[in.plain_length] = '\0';
    else
        (void)snprintf(name, FCU_SOURCE_NAME_BYTES, "%s", symbol);
    return !is_mangled && strlen(symbol) < FCU_SOURCE_NAME_BYTES;
}

bool fcu_mangle_variable(char symbol[FCU_SOURCE_NAME_BYTES], const char *name)
{
    reader out = {.name = symbol};
    name += strspn(name, ":");
    bool in_std = fcu_starts_with(name, "std::");
    name += in_std ? strlen("std::") : 0;
    bool nested = strstr(name, "::");
    bool fits = (nested || in_std) && put(&out, nested ? "_ZN" : "_Z") && put(&out, in_std ? "St" : "");
    for (; fits && *name; name += strspn(name, ":")) {
        char number[sizeof "18446744073709551615"];
        size_t length = strcspn(name, ":");
        (void)snprintf(number, sizeof number, "%zu", length);
        fits = put(&out, number) && put_part(&out, name, length);
        name += length;
    }
    return fits && put(&out, nested ? "E" : "");
}
