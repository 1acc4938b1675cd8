#include "memmap/mapping_table.h"

#include "effects/overlay.h"
#include "util/text.h"

static struct catalog_file *file_of(const struct catalog *catalog, mapping_id id)
{
	if (id < MAPPING_FIRST_FILE || id - MAPPING_FIRST_FILE >= catalog->files.count)
		return NULL;
	return &catalog->files.at[id - MAPPING_FIRST_FILE];
}

struct error *catalog_init(struct catalog *catalog, const char *program_path)
{
	AUTO_FREE char *real_path = realpath(program_path, NULL);
	struct object *program;

	*catalog = (struct catalog){ 0 };
	TRY(object_open(program_path, &program));

	struct catalog_file *file =
		file_of(catalog, catalog_file(catalog, real_path ?: program_path));

	file->object = program;
	file->tried = true;
	return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
	vec_each(file, &catalog->files) {
		object_close(file->object);
		vec_free(&file->escapes);
		free(file->path);
		free(file->name);
	}
	vec_free(&catalog->files);
}

mapping_id catalog_file(struct catalog *catalog, const char *real_file)
{
	AUTO_FREE char *path = overlay_path_in_run(real_file);
	unsigned int namesakes = 0;

	vec_each(file, &catalog->files) {
		if (strcmp(file->path, path) == 0)
			return MAPPING_FIRST_FILE + (file - catalog->files.at);
		namesakes += strcmp(text_basename(file->path), text_basename(path)) == 0;
	}

	AUTO_FREE char *name = text_utf8(text_basename(path));

	vec_push(&catalog->files, .path = xstrdup(path),
		 .name = namesakes ? xasprintf("%s:%u", name, namesakes + 1) : xstrdup(name));
	return MAPPING_FIRST_FILE + catalog->files.count - 1;
}

struct object *catalog_load(struct catalog *catalog, mapping_id id)
{
	struct catalog_file *file = file_of(catalog, id);

	if (!file->tried)
		error_free(object_open(overlay_real_file(file->path), &file->object));
	file->tried = true;
	return file->object;
}

struct object *catalog_object(const struct catalog *catalog, mapping_id id)
{
	const struct catalog_file *file = file_of(catalog, id);

	return file ? file->object : NULL;
}

char *catalog_name(const struct catalog *catalog, mapping_id id)
{
	static const char *const fixed[] = { "[heap]", "[stack]", "[stack:main]" };

	if (id >= MAPPING_FIRST_ANON)
		return xasprintf("[anon:%u]", id - MAPPING_FIRST_ANON);
	return xstrdup(id < MAPPING_FIRST_FILE ? fixed[id] : file_of(catalog, id)->name);
}
