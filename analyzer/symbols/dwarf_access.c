#include "analyzer/symbols/dwarf_access.h"

#include "analyzer/symbols/dwarf_sections.h"

#ifndef DW_LIBDWARF_VERSION_MAJOR
#define dwarf_dealloc_ranges dwarf_ranges_dealloc
#endif

static void release_attribute(const Dwarf_Attribute *attribute)
{
    if (*attribute)
        dwarf_dealloc_attribute(*attribute);
}
#define auto_attribute __attribute__((cleanup(release_attribute))) Dwarf_Attribute

void entry_release(struct entry *entry)
{
    if (entry->die)
        dwarf_dealloc_die(entry->die);
    entry->die = NULL;
}

static struct entry entry_if(int result, struct dwarf_file *file, const Dwarf_Die *die)
{
    return (struct entry){file, result == DW_DLV_OK ? *die : NULL};
}

struct entry dwarf_file_next_unit(struct dwarf_file *file, uint64_t *id)
{
    Dwarf_Sig8 signature = {0};
    Dwarf_Unsigned length, type_offset, next;
    Dwarf_Half version, address_size, offset_size, extension_size, type;
    Dwarf_Off abbreviations;
    Dwarf_Die die;
    if (!file->debug ||
        dwarf_next_cu_header_d(file->debug, true, &length, &version, &abbreviations, &address_size,
                               &offset_size, &extension_size, &signature, &type_offset, &next,
                               &type, NULL) != DW_DLV_OK)
        return (struct entry){file, NULL};
    const struct entry root =
        entry_if(dwarf_siblingof_b(file->debug, NULL, true, &die, NULL), file, &die);
    memcpy(id, &signature, sizeof *id);
    if (root.die && version < 5)
        entry_number(root, DW_AT_GNU_dwo_id, id);
    return root;
}

struct entry entry_at(struct dwarf_file *file, uint64_t offset)
{
    Dwarf_Die die;
    if (!file || !file->debug)
        return (struct entry){file, NULL};
    return entry_if(dwarf_offdie_b(file->debug, offset, true, &die, NULL), file, &die);
}

struct entry entry_child(struct entry entry)
{
    Dwarf_Die die;
    return entry_if(entry.die ? dwarf_child(entry.die, &die, NULL) : DW_DLV_NO_ENTRY, entry.file,
                    &die);
}

void entry_advance(struct entry *entry)
{
    Dwarf_Die die;
    struct entry next = entry_if(
        dwarf_siblingof_b(entry->file->debug, entry->die, true, &die, NULL), entry->file, &die);
    if (next.die && entry_offset(next) <= entry_offset(*entry))
        entry_release(&next); /* a damaged file must not make us loop */
    entry_release(entry);
    *entry = next;
}

static Dwarf_Attribute attribute_of(struct entry entry, Dwarf_Half name, Dwarf_Half *form)
{
    Dwarf_Attribute attribute;
    *form = 0;
    if (!entry.die || dwarf_attr(entry.die, name, &attribute, NULL) != DW_DLV_OK)
        return NULL;
    dwarf_whatform(attribute, form, NULL);
    return attribute;
}

struct entry entry_follow(struct entry entry, Dwarf_Half name)
{
    Dwarf_Half form;
    Dwarf_Off offset;
    auto_attribute attribute = attribute_of(entry, name, &form);
    if (!attribute || form == DW_FORM_ref_sig8 ||
        dwarf_global_formref(attribute, &offset, NULL) != DW_DLV_OK)
        return (struct entry){entry.file, NULL};
    const bool is_shared =
        form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8;
    return entry_at(is_shared ? entry.file->shared : entry.file, offset);
}

struct entry entry_origin(struct entry entry)
{
    const struct entry origin = entry_follow(entry, DW_AT_abstract_origin);
    return origin.die ? origin : entry_follow(entry, DW_AT_specification);
}

Dwarf_Half entry_tag(struct entry entry)
{
    Dwarf_Half tag = 0;
    dwarf_tag(entry.die, &tag, NULL);
    return tag;
}

uint64_t entry_offset(struct entry entry)
{
    Dwarf_Off offset = 0;
    dwarf_dieoffset(entry.die, &offset, NULL);
    return offset;
}

uint64_t entry_unit_offset(struct entry entry)
{
    Dwarf_Off offset = 0;
    dwarf_CU_dieoffset_given_die(entry.die, &offset, NULL);
    return offset;
}

static uint32_t entry_version(struct entry entry)
{
    Dwarf_Half version = 0, offset_size;
    dwarf_get_version_of_die(entry.die, &version, &offset_size);
    return version;
}

static bool read_number(Dwarf_Attribute attribute, Dwarf_Half form, uint64_t *number)
{
    Dwarf_Unsigned value = 0;
    int result;
    if (form == DW_FORM_implicit_const || form == DW_FORM_sdata) /* old versions refuse the first */
        result = dwarf_formsdata(attribute, (Dwarf_Signed *)&value, NULL);
    else if (form == DW_FORM_sec_offset)
        result = dwarf_global_formref(attribute, &value, NULL);
    else
        result = dwarf_formudata(attribute, &value, NULL);
    if (result == DW_DLV_OK)
        *number = value;
    return result == DW_DLV_OK;
}

bool entry_number(struct entry entry, Dwarf_Half name, uint64_t *number)
{
    Dwarf_Half form;
    auto_attribute attribute = attribute_of(entry, name, &form);
    return attribute && read_number(attribute, form, number);
}

const char *entry_string(struct entry entry, Dwarf_Half name)
{
    Dwarf_Half form;
    char *text;
    auto_attribute attribute = attribute_of(entry, name, &form);
    /* Without the shared file, libdwarf would return a placeholder as if it were the string. */
    if (!attribute ||
        ((form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup) && !entry.file->shared))
        return NULL;
    return dwarf_formstring(attribute, &text, NULL) == DW_DLV_OK ? text : NULL;
}

const char *entry_linkage_name(struct entry entry)
{
    const char *name = entry_string(entry, DW_AT_linkage_name);
    return name ? name : entry_string(entry, DW_AT_MIPS_linkage_name);
}

static bool is_address_index(Dwarf_Half form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

/* Indexes are looked up here: libdwarf finds the skeleton of only the first split unit. */
static bool read_address(Dwarf_Attribute attribute, Dwarf_Half form, const struct range_base *base,
                         uint64_t *address)
{
    Dwarf_Unsigned value;
    if (is_address_index(form))
        return dwarf_get_debug_addr_index(attribute, &value, NULL) == DW_DLV_OK &&
               range_lists_address(&base->lists, value, address);
    if (dwarf_formaddr(attribute, &value, NULL) != DW_DLV_OK)
        return false;
    *address = value;
    return true;
}

struct range_base range_base_of(struct entry root, const struct dwarf_file *split)
{
    enum { LISTS_HEADER_SIZE = 12 };
    struct range_base base = {0};
    base.lists.section = split ? dwarf_sections_find(split->sections, ".debug_rnglists.dwo")
                               : dwarf_sections_find(root.file->sections, ".debug_rnglists");
    if (split) {
        base.skeleton = root;
        entry_number(root, DW_AT_GNU_ranges_base, &base.offset);
        base.lists.table = LISTS_HEADER_SIZE;
    } else {
        entry_number(root, DW_AT_rnglists_base, &base.lists.table);
    }
    const struct span addresses = dwarf_sections_find(root.file->sections, ".debug_addr");
    uint64_t first;
    if ((entry_number(root, DW_AT_addr_base, &first) ||
         entry_number(root, DW_AT_GNU_addr_base, &first)) &&
        first < addresses.size)
        base.lists.addresses = (struct span){addresses.bytes + first, 0, addresses.size - first};
    Dwarf_Half form;
    auto_attribute low = attribute_of(root, DW_AT_low_pc, &form);
    if (low)
        read_address(low, form, &base, &base.address);
    return base;
}

static bool add_old_list(struct entry entry, uint64_t offset, uint64_t base, GArray *ranges,
                         uint64_t value)
{
    Dwarf_Ranges *list;
    Dwarf_Signed count;
    Dwarf_Unsigned size;
    Dwarf_Off found_at;
    if (dwarf_get_ranges_b(entry.file->debug, offset, entry.die, &found_at, &list, &count, &size,
                           NULL) != DW_DLV_OK)
        return false;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (list[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = list[i].dwr_addr2;
        else if (list[i].dwr_type == DW_RANGES_ENTRY)
            ranges_add_kept(ranges, base + list[i].dwr_addr1, base + list[i].dwr_addr2, value);
    }
    dwarf_dealloc_ranges(entry.file->debug, list, count);
    return true;
}

bool entry_add_ranges(struct entry entry, const struct range_base *base, GArray *ranges,
                      uint64_t value)
{
    Dwarf_Half form;
    uint64_t place;
    auto_attribute list = attribute_of(entry, DW_AT_ranges, &form);
    if (list && !read_number(list, form, &place))
        return false;
    if (list && entry_version(entry) >= 5)
        return range_list_add(
            &base->lists, form == DW_FORM_rnglistx ? range_list_offset(&base->lists, place) : place,
            base->address, ranges, value);
    if (list)
        return add_old_list(base->skeleton.die ? base->skeleton : entry, base->offset + place,
                            base->address, ranges, value);

    Dwarf_Half high_form;
    auto_attribute low = attribute_of(entry, DW_AT_low_pc, &form);
    auto_attribute high = attribute_of(entry, DW_AT_high_pc, &high_form);
    if (!low || !high)
        return true;
    const bool is_size = high_form != DW_FORM_addr && !is_address_index(high_form);
    uint64_t start, end;
    if (!read_address(low, form, base, &start) ||
        !(is_size ? read_number(high, high_form, &end) : read_address(high, high_form, base, &end)))
        return false;
    ranges_add_kept(ranges, start, is_size ? start + end : end, value);
    return true;
}
