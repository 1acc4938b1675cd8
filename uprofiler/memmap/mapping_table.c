#include "memmap/mapping_table.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "effects/file_overlay.h"
#include "memmap/mapped_object.h"
#include "util/text.h"

#define DELETED " (deleted)"

/* Returns a copy of @path without the suffix that the kernel adds for a deleted file. */
static char *without_deleted(const char *path)
{
	size_t length = strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0);

	return xasprintf("%.*s", (int)length, path);
}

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
	file_of(mappings, mapping_table_file(mappings, real_path ?: program_path))->object =
		program;
	return NULL;
}

struct error *mapping_table_init_running(struct mapping_table *mappings, pid_t pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	AUTO_CLOSE int fd = open(link, O_RDONLY | O_CLOEXEC);
	char shown[PATH_MAX] = "";
	struct object *program;

	*mappings = (struct mapping_table){ .pid = pid };
	clock_gettime(CLOCK_REALTIME_COARSE, &mappings->start);
	if (fd < 0 || readlink(link, shown, sizeof(shown) - 1) < 0)
		return error_system("cannot read the program of process %d", pid);

	AUTO_FREE char *path = without_deleted(shown);

	TRY(object_open_fd(fd, path, pid, &program));
	file_of(mappings, mapping_table_file(mappings, path))->object = program;
	return NULL;
}

void mapping_table_deinit(struct mapping_table *mappings)
{
	vec_each(file, &mappings->files) {
		object_close(file->object);
		vec_free(&file->nonlocal_exits);
		free(file->path);
		free(file->mapped_path);
		free(file->name);
	}
	vec_free(&mappings->files);
}

static mapping_id id_of(const struct mapping_table *mappings, const struct mapping_table_file *file)
{
	return MAPPING_FIRST_FILE + (file - mappings->files.at);
}

static mapping_id add_file(struct mapping_table *mappings, uint32_t ordinal, const char *path)
{
	AUTO_FREE char *name = text_utf8(text_basename(path));
	unsigned int same_names = 0;

	vec_each(file, &mappings->files) {
		/* A library that a run has unpacked is mapped as a temporary file first. */
		if (ordinal || !file->ordinal || strcmp(file->path, path) != 0)
			same_names += strcmp(text_basename(file->path), text_basename(path)) == 0;
	}
	vec_push(&mappings->files, .path = xstrdup(path), .ordinal = ordinal,
		 .name = same_names ? xasprintf("%s:%u", name, same_names + 1) : xstrdup(name));
	return MAPPING_FIRST_FILE + mappings->files.count - 1;
}

/* An @ordinal of 0 stands for a file that is known by its path. */
static mapping_id find_or_add(struct mapping_table *mappings, uint32_t ordinal,
			      const char *real_file)
{
	AUTO_FREE char *path = overlay_path_in_run(real_file);

	vec_each(file, &mappings->files) {
		if (file->ordinal == ordinal && (ordinal || strcmp(file->path, path) == 0))
			return id_of(mappings, file);
	}
	return add_file(mappings, ordinal, path);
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

bool mapping_table_is_temporary(const struct mapping_table *mappings, const char *path)
{
	const struct timespec *start = &mappings->start;
	struct statx info;

	if (statx(AT_FDCWD, path, 0, STATX_NLINK | STATX_BTIME, &info))
		return false;
	return !info.stx_nlink || ((info.stx_mask & STATX_BTIME) &&
				   (ORDER(info.stx_btime.tv_sec, start->tv_sec) ?:
					    ORDER(info.stx_btime.tv_nsec, start->tv_nsec)) > 0);
}

static bool maps_file(const struct vma *vma, const struct mapping_table_file *file)
{
	return file->object && vma->device == file->device && vma->inode == file->inode;
}

/* Whether @file is mapped in addition to the file of @vma. */
static bool is_mapped_beside(const struct maps *maps, const struct vma *vma,
			     const struct mapping_table_file *file)
{
	vec_each(other, &maps->vmas) {
		if (maps_file(other, file) && text_starts_with(other->path, file->mapped_path))
			return !maps_file(vma, file);
	}
	return false;
}

/* Returns the entry for a newly opened @object: that of an earlier copy of it, or a free one. */
static mapping_id place_object(struct mapping_table *mappings, const struct maps *maps,
			       const struct vma *vma, const struct object *object)
{
	bool is_temporary = text_ends_with(vma->path, DELETED) ||
			    mapping_table_is_temporary(mappings, vma->path);

	vec_each(file, &mappings->files) {
		if (file->mapped_path &&
		    (is_temporary || maps_file(vma, file) ||
		     strcmp(file->path, object->path) == 0) &&
		    object_is_same_build(file->object, object) &&
		    !is_mapped_beside(maps, vma, file))
			return id_of(mappings, file);
	}

	mapping_id id = mapping_table_file(mappings, object->path);

	return file_of(mappings, id)->object ? add_file(mappings, 0, object->path) : id;
}

struct object *mapping_table_load(struct mapping_table *mappings, const struct maps *maps,
				  const struct vma *vma, mapping_id *id)
{
	AUTO_FREE char *mapped_path = without_deleted(vma->path);
	AUTO_FREE char *path = overlay_path_in_run(mapped_path);

	vec_each(file, &mappings->files) {
		*id = id_of(mappings, file);
		/* An inode's number alone could have been given to another file since the last run.
		 */
		if (*id == MAPPING_PROGRAM ?
			    strcmp(file->path, path) == 0 :
			    maps_file(vma, file) && strcmp(file->mapped_path, mapped_path) == 0)
			return file->object;
	}

	struct object *object = mapped_object_open(maps, vma, path, mappings->pid);

	if (!object)
		return NULL;
	*id = place_object(mappings, maps, vma, object);

	struct mapping_table_file *file = file_of(mappings, *id);

	if (file->object)
		object_close(object);
	else
		file->object = object;
	text_replace(&file->mapped_path, mapped_path);
	file->device = vma->device;
	file->inode = vma->inode;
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
