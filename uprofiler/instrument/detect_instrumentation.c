#include "instrument/detect_instrumentation.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "bbprof/roi_layout.h"
#include "util/alloc.h"
#include "util/text.h"

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(name, *prefixes))
		prefixes++;
	return *prefixes;
}

/*
 * Returns whether the library or function @name, from a program's dynamic string table, could bring
 * in instrumented code: a library that is not a standard one, or a function that loads code or
 * starts a program.
 */
static bool may_run_other_code(const char *name)
{
	static const char *const standard_libraries[] = { "libc.",	"libm.",    "libpthread.",
							  "libdl.",	"librt.",   "libgcc_s.",
							  "libstdc++.", "libgomp.", "ld-",
							  NULL };
	static const char *const launchers[] = { "exec",  "fexec",  "posix_spawn", "system",
						 "popen", "dlopen", NULL };

	return strstr(name, ".so") ? !starts_with_any(name, standard_libraries) :
				     starts_with_any(name, launchers);
}

/* Returns whether the program runs only its own code and the standard libraries. */
static bool is_self_contained(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;

		size_t at = 1;

		for (; (name = elf_strptr(elf, header.sh_link, at)); at += strlen(name) + 1) {
			if (may_run_other_code(name))
				return false;
		}
		/* A static PIE has an empty table, which does not show what it calls. */
		return at > 1;
	}
	return false;
}

enum instrumentation instrumentation_detect(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
	enum instrumentation instrumentation = INSTRUMENTATION_POSSIBLE;
	size_t bytes = 0;
	const char *image = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &bytes) : NULL;

	/* The runtime contains the name of the variable that it reads. */
	if (image && memmem(image, bytes, BBPROF_SEGMENT_VARIABLE, sizeof(BBPROF_SEGMENT_VARIABLE)))
		instrumentation = INSTRUMENTATION_CERTAIN;
	else if (image && is_self_contained(elf) && !getenv("LD_PRELOAD"))
		instrumentation = INSTRUMENTATION_NONE;
	elf_end(elf);
	return instrumentation;
}
