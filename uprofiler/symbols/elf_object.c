#include "symbols/elf_object.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "symbols/symbol_table.h"
#include "util/parse.h"
#include "util/text.h"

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
	return object_open_fd(fd, path, 0, opened);
}

struct error *object_open_fd(int fd, const char *path, pid_t pid, struct object **opened)
{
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
	debuginfo_init(&object->debug, fd, path, pid);
	symbol_table_read(object);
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

const void *object_bytes_at(const struct object *object, uint64_t address, uint64_t bytes)
{
	vec_each(segment, &object->segments) {
		uint64_t offset = address - segment->p_vaddr;

		if (offset < segment->p_filesz && bytes <= segment->p_filesz - offset)
			return elf_rawfile(object->elf, NULL) + segment->p_offset + offset;
	}
	return NULL;
}

bool object_has_code_at(const struct object *object, uint64_t address)
{
	vec_each(segment, &object->segments) {
		if ((segment->p_flags & PF_X) && address - segment->p_vaddr < segment->p_filesz)
			return true;
	}
	return false;
}

bool object_is_same_build(const struct object *a, const struct object *b)
{
	if (strcmp(a->build_id, b->build_id) == 0)
		return true;
	/* The hash that stands in for a build ID also covers variables, which a process changes. */
	vec_each(segment, &a->segments) {
		uint64_t skipped = segment->p_offset ? 0 : sizeof(Elf64_Ehdr);

		if ((segment->p_flags & PF_W) || segment->p_filesz <= skipped)
			continue;

		uint64_t start = segment->p_vaddr + skipped, bytes = segment->p_filesz - skipped;
		const void *own = object_bytes_at(a, start, bytes);
		const void *other = object_bytes_at(b, start, bytes);

		if (!own || !other || memcmp(own, other, bytes) != 0)
			return false;
	}
	return true;
}

Elf_Data *elf_section_data(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	}
	return NULL;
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
