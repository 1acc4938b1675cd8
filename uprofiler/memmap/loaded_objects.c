#include "memmap/loaded_objects.h"

#include <fcntl.h>
#include <link.h>

#include "memmap/maps.h"

/* Bounds the walk of the loader's list, which a damaged target could make circular. */
#define MAX_LIBRARIES 65536

struct error *loader_entry_point(const struct tracee *tracee, remote_addr *entry)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/auxv", tracee->pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	Elf64_auxv_t item;

	while (file && fread(&item, sizeof(item), 1, file) == 1) {
		if (item.a_type == AT_ENTRY) {
			*entry = item.a_un.a_val;
			return NULL;
		}
	}
	return error_system("cannot find the target's entry point");
}

void loaded_objects_deinit(struct loaded_objects *loaded)
{
	vec_free(&loaded->objects);
	vec_free(&loaded->mappings);
	vec_free(&loaded->biases);
}

/*
 * Reads the r_debug that the loader keeps for debuggers. A static program leaves @debug unchanged.
 */
static struct error *read_debug(const struct tracee *tracee, struct range dynamic,
				struct r_debug *debug)
{
	for (remote_addr at = dynamic.start; at < dynamic.end; at += sizeof(Elf64_Dyn)) {
		Elf64_Dyn tag;

		TRY(tracee_read(tracee, at, &tag, sizeof(tag)));
		if (tag.d_tag == DT_DEBUG && tag.d_un.d_ptr)
			return tracee_read(tracee, tag.d_un.d_ptr, debug, sizeof(*debug));
	}
	return NULL;
}

static void add_object(struct loaded_objects *loaded, const struct mapping_table *mappings,
		       mapping_id id, uint64_t bias)
{
	vec_push(&loaded->objects, mapping_table_object(mappings, id));
	vec_push(&loaded->mappings, id);
	vec_push(&loaded->biases, bias);
}

static struct error *add_libraries(const struct tracee *tracee, pid_t tid,
				   struct mapping_table *mappings, struct range dynamic,
				   struct loaded_objects *loaded)
{
	CLEANUP(maps_deinit) struct maps maps;
	struct r_debug debug = { 0 };

	TRY(maps_read(&maps, tid, MAPS_BRIEF));
	TRY(read_debug(tracee, dynamic, &debug));
	loaded->hook = debug.r_brk;

	remote_addr next = (remote_addr)debug.r_map;

	for (int count = 0; next && count < MAX_LIBRARIES; count++) {
		struct link_map link;

		TRY(tracee_read(tracee, next, &link, sizeof(link)));
		next = (remote_addr)link.l_next;

		/* The loader's own name for the file may be relative, or a symbolic link. */
		const struct vma *vma = maps_find(&maps, (remote_addr)link.l_ld);
		mapping_id id;

		if (vma && vma->path[0] == '/' && mapping_table_load(mappings, &maps, vma, &id) &&
		    id != MAPPING_PROGRAM)
			add_object(loaded, mappings, id, link.l_addr);
	}
	return NULL;
}

struct error *loader_list(const struct tracee *tracee, pid_t tid, struct mapping_table *mappings,
			  bool with_libraries, struct loaded_objects *loaded)
{
	const struct object *program = mapping_table_object(mappings, MAPPING_PROGRAM);
	/* The scratch address is the program's entry point. */
	uint64_t bias = tracee->scratch - program->entry;
	struct range dynamic = { bias + program->dynamic.start, bias + program->dynamic.end };

	add_object(loaded, mappings, MAPPING_PROGRAM, bias);
	return with_libraries ? add_libraries(tracee, tid, mappings, dynamic, loaded) : NULL;
}
