#include "symbols/function_at.h"

#include <inttypes.h>

#include "symbols/name_matching.h"
#include "symbols/stack_copy.h"
#include "util/string_list.h"
#include "util/text.h"

/* Compilers align a function to this, unless it is cold or they optimize for size. */
#define FUNCTION_ALIGNMENT 16

/* The start of .eh_frame_hdr as all linkers write it. Its rows follow, sorted by their start. */
struct frame_index {
	uint8_t version, pointer_encoding, count_encoding, row_encoding;
	int32_t frames;
	uint32_t count;
};

/* Both are offsets from the start of the index. */
struct __attribute__((packed)) frame_row {
	int32_t start, description;
};

struct frame_rows {
	const struct frame_row *at;
	size_t count;
	uint64_t base; /* the link-time address of the index */
};

/* The values of DW_EH_PE_udata4, DW_EH_PE_pcrel and so on that give this layout. */
static const uint8_t usual_encodings[] = { 1, 0x1b, 0x03, 0x3b };

static bool find_frame_index(const struct object *object, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(object->elf, i, segment); i++) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			return true;
	}
	return false;
}

static struct frame_rows find_frame_rows(const struct object *object)
{
	size_t file_bytes;
	const char *image = elf_rawfile(object->elf, &file_bytes);
	struct frame_index index;
	GElf_Phdr segment;

	if (!image || !find_frame_index(object, &segment) ||
	    segment.p_offset > file_bytes - sizeof(index))
		return (struct frame_rows){ 0 };
	memcpy(&index, image + segment.p_offset, sizeof(index));

	size_t offset = segment.p_offset + sizeof(index);

	if (memcmp(&index, usual_encodings, sizeof(usual_encodings)) != 0 ||
	    index.count > (file_bytes - offset) / sizeof(struct frame_row))
		return (struct frame_rows){ 0 };
	return (struct frame_rows){ (const void *)(image + offset), index.count, segment.p_vaddr };
}

/* Returns the last row that starts at or before @address, or NULL. */
static const struct frame_row *row_at(const struct frame_rows *rows, uint64_t address)
{
	size_t low = 0, high = rows->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rows->base + rows->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &rows->at[low - 1] : NULL;
}

/*
 * Returns whether the linker has moved the code of @row ahead of the code that is described before
 * it. It does so with a function's cold part, but also with main() and with whole cold functions.
 */
static bool is_moved_ahead(const struct frame_rows *rows, const struct frame_row *row)
{
	const struct frame_row *before = NULL;

	for (const struct frame_row *other = rows->at; other < rows->at + rows->count; other++) {
		if (other->description < row->description &&
		    (!before || other->description > before->description))
			before = other;
	}
	return before && before->start > row->start;
}

static bool is_in_plt(const struct object *object, uint64_t address)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(object->elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    address - header.sh_addr < header.sh_size)
			return strstr(elf_strptr(object->elf, names, header.sh_name) ?: "", "plt");
	}
	return false;
}

static const struct symbol *symbol_at(const struct object *object, uint64_t address)
{
	const struct symbol *symbol =
		object_main_symbol(object, (struct range){ address, address + 1 });

	return symbol && (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) ? symbol :
										       NULL;
}

/*
 * Returns whether @text selects a function in @objects[@index] that has the entry @wanted, or any
 * function there if that is 0. Then it fills @entries.
 */
static bool selects(struct object *const *objects, size_t count, size_t index, const char *text,
		    uint64_t wanted, entry_list *entries)
{
	struct symbol_match match = { 0 };
	struct error *error = lookup_function(objects, count, text, &match);
	bool is_found = false;

	vec_each(entry, &match.entries)
		is_found |= !error && !match.indirect && match.index == index &&
			    (!wanted || *entry == wanted);
	error_free(error);
	if (is_found)
		*entries = match.entries;
	else
		vec_free(&match.entries);
	return is_found;
}

/* Returns the start of the function that the compiler has made @part from, or 0. */
static uint64_t original_start(struct object *object, const struct symbol *part)
{
	uint64_t wanted = name_is_cold(part->name) ? 0 : part->address;
	AUTO_FREE char *name = name_readable(part->name, true);
	AUTO_FREE char *in_file =
		part->file ? xasprintf("%s:%s", text_basename(part->file), name) : NULL;
	entry_list entries AUTO_VEC = { 0 };

	if (!selects(&object, 1, 0, name, wanted, &entries) &&
	    !(in_file && selects(&object, 1, 0, in_file, wanted, &entries)))
		return wanted;
	vec_each(entry, &entries) {
		const struct symbol *symbol = symbol_at(object, *entry);

		if (symbol && !strchr(symbol->name, '.'))
			return *entry;
	}
	return entries.count ? entries.at[0] : wanted;
}

static struct function_place place_of_symbol(struct object *object, const struct symbol *symbol)
{
	bool is_part = strchr(symbol->name, '.') && !object->is_go;
	bool is_called = !name_is_cold(symbol->name) &&
			 debuginfo_may_be_entry(&object->debug, symbol->address);

	return (struct function_place){ is_part ? original_start(object, symbol) : symbol->address,
					is_called ? symbol->address : 0 };
}

struct function_place function_place_at(struct object *object, uint64_t address)
{
	const struct symbol *symbol = symbol_at(object, address);

	if (symbol)
		return place_of_symbol(object, symbol);

	struct frame_rows rows = find_frame_rows(object);
	const struct frame_row *row = row_at(&rows, address);
	uint64_t start = row ? rows.base + row->start : 0;

	/* A cold part has a row of its own, and most begin with a frame on the stack. */
	if (!row || !stack_copy_covers(&object->debug, address) ||
	    !debuginfo_may_be_entry(&object->debug, start) || is_in_plt(object, start))
		return (struct function_place){ 0 };
	if (!is_moved_ahead(&rows, row))
		return (struct function_place){ start, start };
	return (struct function_place){ start % FUNCTION_ALIGNMENT ? 0 : start, 0 };
}

/* Adds the texts that may select @symbol, from the plainest on. */
static void add_names(string_list *texts, const struct object *object, const struct symbol *symbol,
		      bool names_library)
{
	const char *library = text_basename(object->path);
	AUTO_FREE char *bare = name_readable(symbol->name, false);
	AUTO_FREE char *whole = name_readable(symbol->name, true);
	const char *scopes[] = { "", library, symbol->file ? text_basename(symbol->file) : NULL };

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		if (!scopes[i] || (names_library && scopes[i] != library))
			continue;
		string_list_addf(texts, "%s%s%s", scopes[i], i ? ":" : "", bare);
		if (strcmp(bare, whole) != 0)
			string_list_addf(texts, "%s%s%s", scopes[i], i ? ":" : "", whole);
	}
}

char *function_argument(struct object *const *objects, size_t count, size_t index, uint64_t start,
			bool names_library)
{
	const struct object *object = objects[index];
	entry_list entries AUTO_VEC = { 0 };
	const struct symbol *symbol = symbol_at(object, start);
	CLEANUP(string_list_deinit) string_list texts = { 0 };

	if (symbol)
		add_names(&texts, object, symbol, names_library);
	string_list_addf(&texts, "%s:0x%" PRIx64, text_basename(object->path), start);
	string_list_addf(&texts, "%s:0x%" PRIx64, object->path, start);
	if (!index)
		string_list_addf(&texts, "0x%" PRIx64, start);
	vec_each(text, &texts) {
		/* A leading dash would make it an option. */
		if (**text != '-' && selects(objects, count, index, *text, start, &entries))
			return xstrdup(*text);
	}
	return NULL;
}
