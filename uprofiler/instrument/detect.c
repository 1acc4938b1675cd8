#include "instrument/detect.h"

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

/* @name is that of a library or a function that the program needs. */
static bool leads_elsewhere(const char *name)
{
	static const char *const plain[] = { "libc.",  "libm.",	    "libpthread.", "libdl.",
					     "librt.", "libgcc_s.", "libstdc++.",  "libgomp.",
					     "ld-",    NULL };
	static const char *const starters[] = { "exec",	 "fexec",  "posix_spawn", "system",
						"popen", "dlopen", NULL };

	return strstr(name, ".so") ? !starts_with_any(name, plain) :
				     starts_with_any(name, starters);
}

static bool stands_alone(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;

		size_t at = 1;

		for (; (name = elf_strptr(elf, header.sh_link, at)); at += strlen(name) + 1) {
			if (leads_elsewhere(name))
				return false;
		}
		/* A static program has no names there. */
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

	if (image && memmem(image, bytes, BBPROF_SEGMENT_VARIABLE, sizeof(BBPROF_SEGMENT_VARIABLE)))
		instrumentation = INSTRUMENTATION_CERTAIN;
	else if (image && stands_alone(elf) && !getenv("LD_PRELOAD"))
		instrumentation = INSTRUMENTATION_NONE;
	elf_end(elf);
	return instrumentation;
}
