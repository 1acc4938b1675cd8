#include "tracee/loader.h"

#include <fcntl.h>
#include <link.h>

#include "symbols/lookup.h"
#include "tracee/maps.h"

#define MOST_LIBRARIES 65536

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

struct loaded {
	VEC(struct object *) objects;
	VEC(uint64_t) biases;
};

static void loaded_deinit(struct loaded *loaded)
{
	vec_free(&loaded->objects);
	vec_free(&loaded->biases);
}

/* The head of the list that the loader keeps for debuggers, or 0. */
static struct error *find_link_map(const struct tracee *tracee, struct range dynamic,
				   remote_addr *head)
{
	*head = 0;
	for (remote_addr at = dynamic.start; at < dynamic.end; at += sizeof(Elf64_Dyn)) {
		Elf64_Dyn tag;

		TRY(tracee_read(tracee, at, &tag, sizeof(tag)));
		if (tag.d_tag == DT_DEBUG && tag.d_un.d_ptr)
			return tracee_read(tracee, tag.d_un.d_ptr + offsetof(struct r_debug, r_map),
					   head, sizeof(*head));
	}
	return NULL;
}

static struct error *add_libraries(const struct tracee *tracee, struct catalog *catalog,
				   struct range dynamic, struct loaded *loaded)
{
	CLEANUP(maps_deinit) struct maps maps;
	remote_addr next;

	TRY(maps_read(&maps, tracee->pid, MAPS_BRIEF));
	TRY(find_link_map(tracee, dynamic, &next));
	for (int count = 0; next && count < MOST_LIBRARIES; count++) {
		struct link_map link;

		TRY(tracee_read(tracee, next, &link, sizeof(link)));
		next = (remote_addr)link.l_next;

		/* The loader's own name for the file may be relative, or a symbolic link. */
		const struct vma *vma = maps_find(&maps, (remote_addr)link.l_ld);

		if (!vma || vma->path[0] != '/')
			continue;

		mapping_id id = catalog_file(catalog, vma->path);
		struct object *object = catalog_load(catalog, id);

		if (object && id != MAPPING_PROGRAM) {
			vec_push(&loaded->objects, object);
			vec_push(&loaded->biases, link.l_addr);
		}
	}
	return NULL;
}

struct error *loader_find_function(const struct tracee *tracee, struct catalog *catalog,
				   remote_addr entry, bool with_libraries, const char *name,
				   remote_addr *function)
{
	CLEANUP(loaded_deinit) struct loaded loaded = { 0 };
	struct object *program = catalog_object(catalog, MAPPING_PROGRAM);
	uint64_t bias = entry - program->entry;
	struct range dynamic = { bias + program->dynamic.start, bias + program->dynamic.end };
	const struct symbol *symbol;
	size_t index;

	vec_push(&loaded.objects, program);
	vec_push(&loaded.biases, bias);
	if (with_libraries)
		TRY(add_libraries(tracee, catalog, dynamic, &loaded));
	TRY(lookup_function(loaded.objects.at, loaded.objects.count, name, &index, &symbol));
	*function = loaded.biases.at[index] + symbol->address;
	return NULL;
}
