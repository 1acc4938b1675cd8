#include "symbols/symbol_table.h"

#include <sys/param.h>

#include "symbols/dynamic_tables.h"
#include "symbols/go_symbols.h"
#include "util/text.h"

#define VERSION_HIDDEN 0x8000

/* Whether a symbol is a function, a variable, or a label that assembly code has given no type. */
static bool is_wanted(const struct object *object, const struct symbol *symbol)
{
	/* On arm64, names such as $x and $d only mark where code and data start. */
	if (symbol->type == STT_NOTYPE)
		return !strchr("$.", *symbol->name) && object_has_code_at(object, symbol->address);
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
	       symbol->type == STT_OBJECT;
}

/*
 * Adds a defined function or variable, and notes imports of dlopen() and exec. *@file tracks the
 * last STT_FILE entry, which names the source of the local symbols after it.
 */
static void add_symbol(struct object *object, const GElf_Sym *entry, struct symbol symbol,
		       const char **file)
{
	symbol.type = GELF_ST_TYPE(entry->st_info);
	symbol.address = entry->st_value;
	symbol.local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
	if (!symbol.name)
		return;
	if (symbol.type == STT_FILE)
		*file = *symbol.name ? symbol.name : NULL;
	if (entry->st_shndx == SHN_UNDEF) {
		object->calls_dlopen |= text_starts_with(symbol.name, "dlopen");
		object->calls_exec |= text_starts_with(symbol.name, "execv") ||
				      text_starts_with(symbol.name, "execl");
	}
	if (!*symbol.name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    !is_wanted(object, &symbol))
		return;
	symbol.bytes = entry->st_size;
	symbol.file = symbol.local ? *file : NULL;
	vec_append(&object->symbols, symbol);
}

static const char *version_name(const struct dynamic_tables *tables, GElf_Versym version)
{
	GElf_Verdef definition = { .vd_next = 1 };
	GElf_Verdaux name;

	for (int at = 0; definition.vd_next && gelf_getverdef(tables->definitions, at, &definition);
	     at += (int)definition.vd_next) {
		if (definition.vd_ndx == (version & ~VERSION_HIDDEN) &&
		    !(definition.vd_flags & VER_FLG_BASE) &&
		    gelf_getverdaux(tables->definitions, at + (int)definition.vd_aux, &name))
			return dynamic_tables_string(tables, name.vda_name);
	}
	return NULL;
}

static void read_exports(struct object *object)
{
	struct dynamic_tables tables = dynamic_tables_find(object);
	const char *file = NULL;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(tables.symbols, i, &entry); i++) {
		GElf_Versym version = 0;

		gelf_getversym(tables.versions, i, &version);
		add_symbol(object, &entry,
			   (struct symbol){ dynamic_tables_string(&tables, entry.st_name),
					    .old_version = version & VERSION_HIDDEN,
					    .version = version_name(&tables, version) },
			   &file);
	}
}

/* Reads .symtab, and returns whether @elf has one. Versioned names are left to read_exports(). */
static bool read_table(struct object *object, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *table = elf_section_data(elf, SHT_SYMTAB, &header);
	const char *file = NULL;
	GElf_Sym entry;

	for (int i = 0; table && gelf_getsym(table, i, &entry); i++) {
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);

		if (name && !strchr(name, '@'))
			add_symbol(object, &entry, (struct symbol){ .name = name }, &file);
	}
	return table;
}

/*
 * Orders symbols by address. Among aliases, the plainest name (fewest leading underscores, then
 * shortest) sorts last, and so wins a tie in object_main_symbol().
 */
static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return ORDER(a->address, b->address)				 ?:
		       ORDER(strspn(b->name, "_"), strspn(a->name, "_")) ?:
		       ORDER(strlen(b->name), strlen(a->name))		 ?:
									   strcmp(b->name, a->name);
}

void symbol_table_read(struct object *object)
{
	uint64_t max_end = 0;

	object->stripped = !read_table(object, object->elf) &&
			   !read_table(object, debuginfo_symbol_file(&object->debug)) &&
			   !(object->is_go && go_symbols_read(object));
	read_exports(object);
	vec_sort(&object->symbols, by_address);

	object->max_end = xcalloc(object->symbols.count, sizeof(*object->max_end));
	vec_each(symbol, &object->symbols) {
		max_end = MAX(max_end, symbol->address + symbol->bytes);
		object->max_end[symbol - object->symbols.at] = max_end;
	}
}
