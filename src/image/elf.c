/* Cubins and host objects, which are both 64-bit little-endian ELF. */
#include "image/format.h"

enum { HEADER_SIZE = 64, SEGMENT_ENTRY_SIZE = 56, SECTION_ENTRY_SIZE = 64, SYMBOL_SIZE = 24 };
enum { FILE_RELOCATABLE = 1, MACHINE_CUDA = 190 };
enum { FIRST_RESERVED_INDEX = 0xff00, INDEX_IS_ELSEWHERE = 0xffff, FLAG_WRITABLE = 1 };
enum {
    TYPE_NULL = 0,
    TYPE_SYMBOLS = 2,
    TYPE_RELOCATIONS_WITH_ADDEND = 4,
    TYPE_NO_BITS = 8,
    TYPE_RELOCATIONS = 9,
    TYPE_FIRST_OF_PROCESSOR = 0x70000000,
    TYPE_CUDA_INITIALIZED_GLOBALS = 0x70000008,
    TYPE_CUDA_COMPATIBILITY = 0x70000086,
};

typedef struct {
    fcu_image *image;
    const char *whole;
    fcu_bytes bytes;
    fcu_bytes section_table;
    uint64_t section_count;
    fcu_bytes section_names;
    uint64_t symbol_count, symbol_section;
    uint64_t unread; /* bounds the work on sections that claim the same bytes */
} elf_file;

typedef struct {
    uint64_t name, type, flags, offset, size, link;
} elf_section;

static bool damaged(const elf_file *elf, const char *fault)
{
    fcu_image_damaged(elf->image, elf->whole, fault);
    return false;
}

static bool require(const elf_file *elf, const char *part, uint64_t offset, uint64_t size)
{
    return fcu_image_require(elf->image, elf->bytes, elf->whole, part, offset, size);
}

static elf_section section_at(const elf_file *elf, uint64_t index)
{
    fcu_bytes entry = fcu_bytes_from(elf->section_table, index * SECTION_ENTRY_SIZE);
    return (elf_section){.name = fcu_bytes_number(entry, 0, 4),
                         .type = fcu_bytes_number(entry, 4, 4),
                         .flags = fcu_bytes_number(entry, 8, 8),
                         .offset = fcu_bytes_number(entry, 24, 8),
                         .size = fcu_bytes_number(entry, 32, 8),
                         .link = fcu_bytes_number(entry, 40, 4)};
}

/* A relocatable cubin gives its shared, local and zeroed global memory types of its own, with a size and no bytes. */
static bool has_bytes(elf_section section)
{
    if (section.type >= TYPE_FIRST_OF_PROCESSOR && section.flags & FLAG_WRITABLE)
        return section.type == TYPE_CUDA_INITIALIZED_GLOBALS;
    return section.type != TYPE_NULL && section.type != TYPE_NO_BITS;
}

static fcu_bytes contents(const elf_file *elf, elf_section section)
{
    return has_bytes(section) ? fcu_bytes_part(elf->bytes, section.offset, section.size)
                              : fcu_bytes_part(elf->bytes, 0, 0);
}

static bool is_name_in(fcu_bytes names, uint64_t offset)
{
    return offset < names.size && names.start[names.size - 1] == '\0';
}

static bool may_read(elf_file *elf, elf_section section)
{
    if (section.size > elf->unread)
        return damaged(elf, "its sections overlap");
    elf->unread -= section.size;
    return true;
}

static bool check_segments(const elf_file *elf)
{
    uint64_t table = fcu_bytes_number(elf->bytes, 32, 8);
    uint64_t count = fcu_bytes_number(elf->bytes, 56, 2);
    if (count == 0)
        return true;
    if (fcu_bytes_number(elf->bytes, 54, 2) != SEGMENT_ENTRY_SIZE)
        return damaged(elf, "the entries of its segment table have the wrong size");
    if (!require(elf, "its segment table", table, count * SEGMENT_ENTRY_SIZE))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        fcu_bytes entry = fcu_bytes_from(elf->bytes, table + i * SEGMENT_ENTRY_SIZE);
        uint64_t size = fcu_bytes_number(entry, 32, 8);
        if (size != 0 && !require(elf, "a segment", fcu_bytes_number(entry, 8, 8), size))
            return false;
    }
    return true;
}

static bool read_section_table(elf_file *elf)
{
    uint64_t table = fcu_bytes_number(elf->bytes, 40, 8);
    if (table < HEADER_SIZE || fcu_bytes_number(elf->bytes, 58, 2) != SECTION_ENTRY_SIZE)
        return damaged(elf, "its header describes no section table");
    if (!require(elf, "its section table", table, SECTION_ENTRY_SIZE))
        return false;
    elf->section_table = fcu_bytes_from(elf->bytes, table);

    /* Numbers that outgrow the header's 16 bits stand in the first section's entry. */
    elf->section_count = fcu_bytes_number(elf->bytes, 60, 2);
    if (elf->section_count == 0)
        elf->section_count = section_at(elf, 0).size;
    uint64_t names = fcu_bytes_number(elf->bytes, 62, 2);
    if (names == INDEX_IS_ELSEWHERE)
        names = section_at(elf, 0).link;
    if (elf->section_count > UINT32_MAX || names >= elf->section_count)
        return damaged(elf, "its header points at a section that isn't there");
    if (!require(elf, "its section table", table, elf->section_count * SECTION_ENTRY_SIZE))
        return false;

    for (uint64_t i = 0; i < elf->section_count; i++) {
        elf_section section = section_at(elf, i);
        if (has_bytes(section) && !require(elf, "a section", section.offset, section.size))
            return false;
        if (section.type == TYPE_SYMBOLS && !elf->symbol_count) {
            elf->symbol_count = section.size / SYMBOL_SIZE;
            elf->symbol_section = i;
        }
    }
    elf->section_names = contents(elf, section_at(elf, names));
    return true;
}

static bool check_symbols(const elf_file *elf, elf_section section)
{
    if (section.link >= elf->section_count)
        return damaged(elf, "a section points at another that isn't there");
    fcu_bytes symbols = contents(elf, section);
    fcu_bytes names = contents(elf, section_at(elf, section.link));
    for (uint64_t at = 0; fcu_bytes_contain(symbols, at, SYMBOL_SIZE); at += SYMBOL_SIZE) {
        uint64_t home = fcu_bytes_number(symbols, at + 6, 2);
        if (!is_name_in(names, fcu_bytes_number(symbols, at, 4)))
            return damaged(elf, "a symbol's name lies outside the table of names");
        if (home >= elf->section_count && home < FIRST_RESERVED_INDEX)
            return damaged(elf, "a symbol lies in a section that isn't there");
    }
    return true;
}

static bool is_missing_function(const elf_file *elf, uint64_t index)
{
    enum { KIND_BITS = 15, KIND_FUNCTION = 2 };
    fcu_bytes symbol = fcu_bytes_from(contents(elf, section_at(elf, elf->symbol_section)), index * SYMBOL_SIZE);
    return (symbol.start[4] & KIND_BITS) == KIND_FUNCTION && fcu_bytes_number(symbol, 6, 2) == 0;
}

/* Of a section of relocations, whose name ends in that of the section that they apply to. */
static bool initializes_variables(const elf_file *elf, elf_section section)
{
    const char *applies_to = strstr((const char *)elf->section_names.start + section.name, ".nv.");
    return applies_to && (strcmp(applies_to, ".nv.global.init") == 0 || strcmp(applies_to, ".nv.constant3") == 0);
}

static bool check_relocations(const elf_file *elf, elf_section section)
{
    fcu_bytes relocations = contents(elf, section);
    uint64_t entry_size = section.type == TYPE_RELOCATIONS ? 16 : 24;
    bool initializes = fcu_bytes_number(elf->bytes, 16, 2) == FILE_RELOCATABLE && initializes_variables(elf, section);
    for (uint64_t at = 0; fcu_bytes_contain(relocations, at, entry_size); at += entry_size) {
        uint64_t symbol = fcu_bytes_number(relocations, at + 12, 4);
        if (symbol != 0 && symbol >= elf->symbol_count)
            return damaged(elf, "a relocation names a symbol that isn't there");
        elf->image->needs_link |= initializes && symbol != 0 && is_missing_function(elf, symbol);
    }
    return true;
}

/* The assemblers of CUDA 12.0 to 12.2 give every link to the symbol table a wrong number, even one past the last
   section. The driver finds that table by its type, so only the table's own link counts. */
static bool check_section(elf_file *elf, elf_section section)
{
    if (!is_name_in(elf->section_names, section.name))
        return damaged(elf, "a section's name lies outside the table of names");
    if (section.type == TYPE_SYMBOLS)
        return may_read(elf, section) && check_symbols(elf, section);
    if (section.type == TYPE_RELOCATIONS || section.type == TYPE_RELOCATIONS_WITH_ADDEND)
        return may_read(elf, section) && check_relocations(elf, section);
    return true;
}

static bool read_elf(elf_file *elf, fcu_image *image, fcu_bytes bytes, const char *whole)
{
    *elf = (elf_file){.image = image, .whole = whole, .bytes = bytes, .unread = bytes.size};
    if (!require(elf, "its header", 0, HEADER_SIZE))
        return false;
    if (!fcu_bytes_start_with(bytes, FCU_ELF_MAGIC "\2\1")) {
        fcu_image_refuse(image, "%s is not 64-bit little-endian ELF. Build it for a 64-bit machine", whole);
        return false;
    }
    if (!read_section_table(elf) || !check_segments(elf))
        return false;
    for (uint64_t i = 0; i < elf->section_count; i++) {
        if (!check_section(elf, section_at(elf, i)))
            return false;
    }
    return true;
}

/* From CUDA 13 on, the "a" of sm_90a is an attribute in a section of its own. */
static bool is_marked_architecture_specific(const elf_file *elf)
{
    enum { ATTRIBUTE_SIZE = 4, FORMAT_WITH_PAYLOAD = 4 };
    for (uint64_t i = 0; i < elf->section_count; i++) {
        if (section_at(elf, i).type != TYPE_CUDA_COMPATIBILITY)
            continue;
        fcu_bytes attributes = contents(elf, section_at(elf, i));
        for (uint64_t at = 0; fcu_bytes_contain(attributes, at, ATTRIBUTE_SIZE); at += ATTRIBUTE_SIZE) {
            if (fcu_bytes_start_with(fcu_bytes_from(attributes, at), "\x02\x09\x01"))
                return true;
            if (attributes.start[at] == FORMAT_WITH_PAYLOAD)
                at += fcu_bytes_number(attributes, at + 2, 2);
        }
        break;
    }
    return false;
}

/* The two versions of the cubin ABI keep the architecture in different bits. Of a later one, nothing is claimed. */
static fcu_image_target read_target(const elf_file *elf)
{
    uint32_t flags = (uint32_t)fcu_bytes_number(elf->bytes, 48, 4);
    switch (elf->bytes.start[8]) {
    case 7:
        return (fcu_image_target){flags & 0xff, flags & 0x800 ? 'a' : '\0', false};
    case 8:
        return (fcu_image_target){flags >> 8 & 0xff, is_marked_architecture_specific(elf) ? 'a' : '\0', false};
    default:
        return (fcu_image_target){0};
    }
}

bool fcu_elf_is_cubin(fcu_bytes bytes)
{
    /* What is too short to tell is most likely the start of a cubin. */
    return !fcu_bytes_contain(bytes, 18, 2) || fcu_bytes_number(bytes, 18, 2) == MACHINE_CUDA;
}

bool fcu_check_cubin(fcu_image *image, fcu_bytes bytes, const char *whole, fcu_image_target *target)
{
    elf_file elf;
    if (!read_elf(&elf, image, bytes, whole))
        return false;
    *target = read_target(&elf);
    return true;
}

/* The host's linker joins the fatbins of several objects, with zeros between them. */
static bool check_embedded_fatbins(fcu_image *image, fcu_bytes rest)
{
    while (rest.size > 0) {
        uint64_t size = 1;
        if (rest.start[0] != 0) {
            if (!fcu_bytes_start_with(rest, FCU_FATBIN_MAGIC) || !fcu_fatbin_is_readable(rest))
                return true;
            if (!fcu_check_fatbin(image, rest, "a fatbin in the object", &size))
                return false;
        }
        rest = fcu_bytes_from(rest, size);
    }
    return true;
}

bool fcu_check_object(fcu_image *image, fcu_bytes bytes, const char *whole)
{
    elf_file elf;
    if (!read_elf(&elf, image, bytes, whole))
        return false;
    for (uint64_t i = 0; i < elf.section_count; i++) {
        elf_section section = section_at(&elf, i);
        const char *name = (const char *)elf.section_names.start + section.name;
        if (strcmp(name, ".nv_fatbin") != 0 && strcmp(name, "__nv_relfatbin") != 0)
            continue;
        if (!may_read(&elf, section) || !check_embedded_fatbins(image, contents(&elf, section)))
            return false;
    }
    return true;
}
