#include "symbols/dynamic_tables.h"

#include <sys/param.h>

/* Returns up to @bytes at a link-time @address, as far as its segment goes, or NULL. */
static Elf_Data *data_at(const struct object *object, uint64_t address, uint64_t bytes,
			 Elf_Type type)
{
	vec_each(segment, &object->segments) {
		uint64_t offset = address - segment->p_vaddr;

		if (address && bytes && offset < segment->p_filesz)
			return elf_getdata_rawchunk(object->elf,
						    (int64_t)(segment->p_offset + offset),
						    MIN(bytes, segment->p_filesz - offset), type);
	}
	return NULL;
}

static uint64_t tag_value(Elf_Data *dynamic, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

/* Counts the symbols by a GNU hash table, in which the last chain ends at the last symbol. */
static size_t count_by_gnu_hash(const Elf_Data *table)
{
	enum {
		BUCKETS,
		FIRST_SYMBOL,
		BLOOM_WORDS,
		BLOOM_SHIFT,
		HEADER_WORDS
	};
	size_t count = table ? table->d_size / sizeof(uint32_t) : 0, last = 0;

	if (count < HEADER_WORDS)
		return 0;

	const uint32_t *words = table->d_buf;
	size_t buckets = HEADER_WORDS + 2 * (size_t)words[BLOOM_WORDS];
	size_t chains = buckets + words[BUCKETS];

	for (size_t i = buckets; i < MIN(chains, count); i++)
		last = MAX(last, words[i]);
	if (last < words[FIRST_SYMBOL])
		return words[FIRST_SYMBOL];
	for (size_t i = chains + last - words[FIRST_SYMBOL]; i < count && !(words[i] & 1); i++)
		last++;
	return last + 1;
}

/* Only the hash tables say how many symbols there are. */
static size_t count_symbols(const struct object *object, Elf_Data *dynamic)
{
	uint32_t header[2]; /* the numbers of buckets and of symbols */
	uint64_t address = tag_value(dynamic, DT_HASH);
	const void *table = address ? object_bytes_at(object, address, sizeof(header)) : NULL;

	if (!table)
		return count_by_gnu_hash(
			data_at(object, tag_value(dynamic, DT_GNU_HASH), UINT64_MAX, ELF_T_WORD));
	memcpy(header, table, sizeof(header));
	return header[1];
}

static struct dynamic_tables find_by_segment(const struct object *object)
{
	Elf_Data *dynamic = data_at(object, object->dynamic.start,
				    object->dynamic.end - object->dynamic.start, ELF_T_DYN);
	size_t count = count_symbols(object, dynamic);

	return (struct dynamic_tables){
		data_at(object, tag_value(dynamic, DT_SYMTAB), count * sizeof(GElf_Sym), ELF_T_SYM),
		data_at(object, tag_value(dynamic, DT_STRTAB), tag_value(dynamic, DT_STRSZ),
			ELF_T_BYTE),
		data_at(object, tag_value(dynamic, DT_VERSYM), count * sizeof(GElf_Versym),
			ELF_T_HALF),
		data_at(object, tag_value(dynamic, DT_VERDEF), UINT64_MAX, ELF_T_VDEF),
	};
}

struct dynamic_tables dynamic_tables_find(const struct object *object)
{
	GElf_Shdr header;
	struct dynamic_tables tables = { .symbols = elf_section_data(object->elf, SHT_DYNSYM,
								     &header) };

	if (!tables.symbols)
		return find_by_segment(object);
	tables.strings = elf_getdata(elf_getscn(object->elf, header.sh_link), NULL);
	tables.versions = elf_section_data(object->elf, SHT_GNU_versym, &header);
	tables.definitions = elf_section_data(object->elf, SHT_GNU_verdef, &header);
	return tables;
}

const char *dynamic_tables_string(const struct dynamic_tables *tables, size_t offset)
{
	const char *strings = tables->strings ? tables->strings->d_buf : NULL;

	if (!strings || offset >= tables->strings->d_size ||
	    !memchr(strings + offset, '\0', tables->strings->d_size - offset))
		return NULL;
	return strings + offset;
}
