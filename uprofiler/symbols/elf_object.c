#include "symbols/elf_object.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "util/parse.h"
#include "util/text.h"

#define VERSION_HIDDEN 0x8000

static const char *machine_name(const GElf_Ehdr *header)
{
	switch (header->e_machine) {
	case EM_X86_64:
		return header->e_ident[EI_CLASS] == ELFCLASS64 ? "x86_64" : "x32";
	case EM_AARCH64:
		return "aarch64";
	case EM_386:
		return "32-bit x86";
	case EM_ARM:
		return "32-bit Arm";
	case EM_RISCV:
		return "RISC-V";
	default:
		return "unsupported";
	}
}

static struct error *damaged(const char *path)
{
	return error_new(STATUS_USAGE, "copy or build it again",
			 "%s is a truncated or damaged ELF file", path);
}

static struct error *read_header(struct object *object)
{
	GElf_Ehdr header;

	if (!object->elf || !gelf_getehdr(object->elf, &header))
		return damaged(object->path);
	if (header.e_machine != ARCH_ELF_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new(STATUS_USAGE, "profile it on the machine that it was built for",
				 "%s is for another architecture (%s), and this machine is %s",
				 object->path, machine_name(&header), ARCH_NAME);
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return error_new(STATUS_USAGE, "name a linked program",
				 "%s is an ELF file, but not a program", object->path);
	object->entry = header.e_entry;
	return NULL;
}

static void read_notes(struct object *object, const GElf_Phdr *segment)
{
	Elf_Data *data =
		elf_getdata_rawchunk(object->elf, (int64_t)segment->p_offset, segment->p_filesz,
				     segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t at = 0, name, value;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &value))) {
		const unsigned char *bytes = data->d_buf;

		object->is_go |= note.n_namesz >= sizeof("Go") &&
				 memcmp(bytes + name, "Go", sizeof("Go")) == 0;
		if (object->build_id || note.n_type != NT_GNU_BUILD_ID ||
		    note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
			continue;
		object->build_id = xcalloc(note.n_descsz + 1, 2);
		for (size_t i = 0; i < note.n_descsz; i++)
			sprintf(object->build_id + 2 * i, "%02x", bytes[value + i]);
	}
}

/* Returns the FNV-1a hash of the loaded segments, without the ELF header, which strip changes. */
static char *hash_segments(const struct object *object, const char *image)
{
	uint64_t hash = 0xcbf29ce484222325;

	vec_each(segment, &object->segments) {
		for (size_t at = MAX(segment->p_offset, sizeof(Elf64_Ehdr));
		     at < segment->p_offset + segment->p_filesz; at++)
			hash = (hash ^ (unsigned char)image[at]) * 0x100000001b3;
	}
	return xasprintf("%016" PRIx64, hash);
}

static struct error *read_segments(struct object *object)
{
	size_t count, file_bytes;
	const char *image = elf_rawfile(object->elf, &file_bytes);

	if (!image || elf_getphdrnum(object->elf, &count))
		return damaged(object->path);
	object->span.start = UINT64_MAX;
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(object->elf, (int)i, &segment))
			return damaged(object->path);

		struct range range = { segment.p_vaddr, segment.p_vaddr + segment.p_memsz };

		if (segment.p_type == PT_INTERP)
			object->has_interpreter = true;
		else if (segment.p_type == PT_DYNAMIC)
			object->dynamic = range;
		else if (segment.p_type == PT_NOTE)
			read_notes(object, &segment);
		if (segment.p_type != PT_LOAD)
			continue;
		if (segment.p_filesz && (segment.p_filesz > file_bytes ||
					 segment.p_offset > file_bytes - segment.p_filesz))
			return damaged(object->path);
		vec_append(&object->segments, segment);
		object->span.start = MIN(object->span.start, page_floor(range.start));
		object->span.end = MAX(object->span.end, page_ceil(range.end));
	}
	if (!object->segments.count)
		return damaged(object->path);
	if (!object->build_id)
		object->build_id = hash_segments(object, image);
	return NULL;
}

static Elf_Data *section_data(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	}
	return NULL;
}

/*
 * Adds a defined function or variable, and notes imports of dlopen() and exec. *@file tracks the
 * last STT_FILE entry, which names the source of the local symbols after it.
 */
static void add_symbol(struct object *object, const GElf_Sym *entry, struct symbol symbol,
		       const char **file)
{
	symbol.type = GELF_ST_TYPE(entry->st_info);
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
	    (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC && symbol.type != STT_OBJECT))
		return;
	symbol.address = entry->st_value;
	symbol.bytes = entry->st_size;
	symbol.file = symbol.local ? *file : NULL;
	vec_append(&object->symbols, symbol);
}

static const char *version_name(Elf *elf, GElf_Versym version)
{
	GElf_Shdr header;
	Elf_Data *definitions = section_data(elf, SHT_GNU_verdef, &header);
	GElf_Verdef definition = { .vd_next = 1 };
	GElf_Verdaux name;

	for (int at = 0;
	     definitions && definition.vd_next && gelf_getverdef(definitions, at, &definition);
	     at += (int)definition.vd_next) {
		if (definition.vd_ndx == (version & ~VERSION_HIDDEN) &&
		    !(definition.vd_flags & VER_FLG_BASE) &&
		    gelf_getverdaux(definitions, at + (int)definition.vd_aux, &name))
			return elf_strptr(elf, header.sh_link, name.vda_name);
	}
	return NULL;
}

static void read_exports(struct object *object)
{
	GElf_Shdr header;
	Elf_Data *versions = section_data(object->elf, SHT_GNU_versym, &header);
	Elf_Data *table = section_data(object->elf, SHT_DYNSYM, &header);
	const char *file = NULL;
	GElf_Sym entry;

	for (int i = 0; table && gelf_getsym(table, i, &entry); i++) {
		GElf_Versym version = 0;

		if (versions)
			gelf_getversym(versions, i, &version);
		add_symbol(object, &entry,
			   (struct symbol){ elf_strptr(object->elf, header.sh_link, entry.st_name),
					    .old_version = version & VERSION_HIDDEN,
					    .version = version_name(object->elf, version) },
			   &file);
	}
}

/* Reads .symtab, and returns whether @elf has one. Versioned names are left to read_exports(). */
static bool read_table(struct object *object, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *table = section_data(elf, SHT_SYMTAB, &header);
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

static void read_symbols(struct object *object)
{
	uint64_t max_end = 0;

	debuginfo_init(&object->debug, object->path);
	object->stripped = !read_table(object, object->elf) &&
			   !read_table(object, debuginfo_symbol_file(&object->debug));
	read_exports(object);
	vec_sort(&object->symbols, by_address);

	object->max_end = xcalloc(object->symbols.count, sizeof(*object->max_end));
	vec_each(symbol, &object->symbols) {
		max_end = MAX(max_end, symbol->address + symbol->bytes);
		object->max_end[symbol - object->symbols.at] = max_end;
	}
}

static struct error *check_magic(int fd, const char *path)
{
	char magic[SELFMAG] = { 0 };
	struct stat info;

	if (fstat(fd, &info) || !S_ISREG(info.st_mode) || pread(fd, magic, sizeof(magic), 0) < 0)
		return error_new(STATUS_USAGE, "name a compiled program",
				 "%s is not a regular file", path);
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return error_new(STATUS_USAGE, "name a compiled program",
				 "%s is not an ELF program", path);
	return NULL;
}

bool object_is_wrapper(const char *path)
{
	static const char *const names[] = { "sh",	"dash",	   "bash",   "ksh",   "zsh",
					     "busybox", "env",	   "nice",   "nohup", "chrt",
					     "taskset", "numactl", "stdbuf", NULL };

	return parse_choice(text_basename(path), names) >= 0;
}

bool object_is_script(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[2];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       memcmp(magic, "#!", sizeof(magic)) == 0;
}

struct error *object_open(const char *path, struct object **opened)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return error_errno(STATUS_USAGE, "check the path and its permissions",
				   "cannot read %s", path);
	TRY(check_magic(fd, path));

	struct object *object = xcalloc(1, sizeof(*object));

	elf_version(EV_CURRENT);
	object->path = xstrdup(path);
	object->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	struct error *error = read_header(object) ?: read_segments(object);

	if (error) {
		object_close(object);
		return error;
	}
	read_symbols(object);
	/* A statically linked wrapper has no imports to show that it calls exec. */
	object->calls_exec |= object_is_wrapper(path);
	elf_cntl(object->elf, ELF_C_FDDONE);
	*opened = object;
	return NULL;
}

void object_close(struct object *object)
{
	if (!object)
		return;
	debuginfo_deinit(&object->debug);
	elf_end(object->elf);
	vec_free(&object->segments);
	vec_free(&object->symbols);
	free(object->max_end);
	free(object->build_id);
	free(object->path);
	free(object);
}

bool object_bias(const struct object *object, remote_addr start, uint64_t file_offset,
		 uint64_t *bias)
{
	vec_each(segment, &object->segments) {
		if ((segment->p_flags & PF_X) && file_offset >= page_floor(segment->p_offset) &&
		    file_offset < segment->p_offset + segment->p_filesz) {
			*bias = start - (segment->p_vaddr - segment->p_offset + file_offset);
			return true;
		}
	}
	return false;
}

const struct symbol *object_main_symbol(const struct object *object, struct range range)
{
	const struct symbol *best = NULL;
	size_t low = 0, high = object->symbols.count;
	uint64_t best_bytes = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (object->symbols.at[middle].address < range.end)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && object->max_end[low] > range.start) {
		const struct symbol *symbol = &object->symbols.at[low];
		uint64_t start = MAX(symbol->address, range.start);
		uint64_t end = MIN(symbol->address + symbol->bytes, range.end);

		if (end > start && end - start > best_bytes) {
			best_bytes = end - start;
			best = symbol;
		}
	}
	return best;
}
