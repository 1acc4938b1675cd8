#include "memmap/mapping_table.h"

#include <limits.h>

#include "effects/file_overlay.h"
#include "util/text.h"

static struct mapping_table_file *file_of(const struct mapping_table *mappings, mapping_id id)
{
	if (id < MAPPING_FIRST_FILE || id - MAPPING_FIRST_FILE >= mappings->files.count)
		return NULL;
	return &mappings->files.at[id - MAPPING_FIRST_FILE];
}

struct error *mapping_table_init(struct mapping_table *mappings, const char *program_path)
{
	AUTO_FREE char *real_path = realpath(program_path, NULL);
	struct object *program;

	*mappings = (struct mapping_table){ 0 };
	clock_gettime(CLOCK_REALTIME_COARSE, &mappings->start);
	TRY(object_open(program_path, &program));

	struct mapping_table_file *file =
		file_of(mappings, mapping_table_file(mappings, real_path ?: program_path));

	file->object = program;
	file->open_attempted = true;
	return NULL;
}

struct error *mapping_table_init_running(struct mapping_table *mappings, pid_t pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";
	struct object *program;

	*mappings = (struct mapping_table){ .pid = pid };
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return error_system("cannot find the program of process %d", pid);
	TRY(object_open(link, &program));
	text_replace(&program->path, path);

	struct mapping_table_file *file = file_of(mappings, mapping_table_file(mappings, path));

	file->object = program;
	file->open_attempted = true;
	return NULL;
}

void mapping_table_deinit(struct mapping_table *mappings)
{
	vec_each(file, &mappings->files) {
		object_close(file->object);
		vec_free(&file->nonlocal_exits);
		free(file->path);
		free(file->name);
	}
	vec_free(&mappings->files);
}

/* An @ordinal of 0 stands for a file that is known by its path. */
static mapping_id find_or_add(struct mapping_table *mappings, uint32_t ordinal,
			      const char *real_file)
{
	AUTO_FREE char *path = overlay_path_in_run(real_file);
	unsigned int same_names = 0;

	vec_each(file, &mappings->files) {
		if (file->ordinal == ordinal && (ordinal || strcmp(file->path, path) == 0))
			return MAPPING_FIRST_FILE + (file - mappings->files.at);
		/* A library that a run has unpacked is mapped as a temporary file first. */
		if (ordinal || strcmp(file->path, path) != 0)
			same_names += strcmp(text_basename(file->path), text_basename(path)) == 0;
	}

	AUTO_FREE char *name = text_utf8(text_basename(path));

	vec_push(&mappings->files, .path = xstrdup(path), .ordinal = ordinal,
		 .name = same_names ? xasprintf("%s:%u", name, same_names + 1) : xstrdup(name));
	return MAPPING_FIRST_FILE + mappings->files.count - 1;
}

mapping_id mapping_table_file(struct mapping_table *mappings, const char *real_file)
{
	return find_or_add(mappings, 0, real_file);
}

mapping_id mapping_table_temporary(struct mapping_table *mappings, uint32_t ordinal,
				   const char *real_file)
{
	return find_or_add(mappings, ordinal, real_file);
}

struct object *mapping_table_load(struct mapping_table *mappings, mapping_id id)
{
	struct mapping_table_file *file = file_of(mappings, id);

	if (!file->open_attempted)
		error_free(object_open(overlay_real_file(file->path), &file->object));
	file->open_attempted = true;
	return file->object;
}

struct object *mapping_table_object(const struct mapping_table *mappings, mapping_id id)
{
	const struct mapping_table_file *file = file_of(mappings, id);

	return file ? file->object : NULL;
}

char *mapping_table_name(const struct mapping_table *mappings, mapping_id id)
{
	static const char *const fixed[] = { "[heap]", "[stack]", "[stack:main]" };

	if (id >= MAPPING_FIRST_ANON)
		return xasprintf("[anon:%u]", id - MAPPING_FIRST_ANON);
	return xstrdup(id < MAPPING_FIRST_FILE ? fixed[id] : file_of(mappings, id)->name);
}
