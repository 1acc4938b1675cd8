#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include "util/proc.h"
#include "util/string_list.h"

struct build_id {
	const unsigned char *bytes;
	ssize_t length;
};

void debug_file_set_process(Dwfl_Module *module, pid_t pid)
{
	void **data;

	dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = (void *)(intptr_t)pid;
}

/* Once libdw has a module's debug file, it asks for the one that dwz has split off from that. */
static struct build_id wanted_id(Dwfl_Module *module)
{
	struct build_id id = { 0 };
	Dwarf_Addr bias;

	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	if (bias == (Dwarf_Addr)-1)
		id.length = dwfl_module_build_id(module, &id.bytes, &bias);
	else
		id.length = dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &bias),
							 &(const char *){ NULL },
							 (const void **)&id.bytes);
	return id;
}

static bool has_id(int fd, struct build_id id)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *bytes;
	bool same = elf && dwelf_elf_gnu_build_id(elf, &bytes) == id.length &&
		    memcmp(bytes, id.bytes, id.length) == 0;

	elf_end(elf);
	return same;
}

/* Lists the places that libdw does not try by itself. */
static string_list paths_for_id(struct build_id id, pid_t pid, const char *link)
{
	const char *cache = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	AUTO_FREE char *hex = xcalloc(id.length + 1, 2);
	string_list paths = { 0 };

	for (ssize_t i = 0; i < id.length; i++)
		sprintf(hex + 2 * i, "%02x", id.bytes[i]);
	if (pid)
		string_list_addf(&paths, "/proc/%d/root/usr/lib/debug/.build-id/%.2s/%s.debug", pid,
				 hex, hex + 2);
	if (pid && link && *link == '/')
		string_list_addf(&paths, "/proc/%d/root%s", pid, link);
	if (cache)
		string_list_addf(&paths, "%s/%s/debuginfo", cache, hex);
	if (caches)
		string_list_addf(&paths, "%s/debuginfod_client/%s/debuginfo", caches, hex);
	if (home) {
		string_list_addf(&paths, "%s/.cache/debuginfod_client/%s/debuginfo", home, hex);
		string_list_addf(&paths, "%s/.debuginfod_client_cache/%s/debuginfo", home, hex);
	}
	return paths;
}

static int find_by_id(struct build_id id, pid_t pid, const char *link, char **found)
{
	CLEANUP(string_list_deinit) string_list paths = paths_for_id(id, pid, link);

	vec_each(path, &paths) {
		int fd = open(*path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		if (fd >= 0 && has_id(fd, id)) {
			free(*found);
			*found = xstrdup(*path);
			return fd;
		}
		cleanup_close(&fd);
	}
	return -1;
}

int debug_file_find(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    const char *path, const char *link, GElf_Word checksum, char **found)
{
	struct build_id id = wanted_id(module);
	pid_t pid = (pid_t)(intptr_t)*data;

	/* libdw would go by the name alone, and might take the file of another build. */
	if (id.length <= 0 && !link)
		return -1;

	int fd =
		dwfl_standard_find_debuginfo(module, data, name, base, path, link, checksum, found);

	if (fd < 0 && pid && path) {
		AUTO_FREE char *inside = proc_path_in_root(pid, path);

		fd = dwfl_standard_find_debuginfo(module, data, name, base, inside, link, checksum,
						  found);
	}
	if (fd < 0)
		return id.length > 0 ? find_by_id(id, pid, link, found) : -1;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}
