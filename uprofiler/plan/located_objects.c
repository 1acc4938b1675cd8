#include "plan/located_objects.h"

#include "memmap/loaded_objects.h"
#include "symbols/name_matching.h"
#include "util/proc.h"

/* The flags in the size of a glibc chunk that has a mapping of its own (IS_MMAPPED). */
#define MAPPED_CHUNK_FLAGS 2

/* Takes ownership of @name. */
static void add_object(located_object_list *objects, char *name, enum region region,
		       struct range range)
{
	range = (struct range){ page_ceil(range.start), page_floor(range.end) };
	vec_push(objects, { text_utf8(name), region, .bytes = (int64_t)(range.end - range.start) },
		 range);
	free(name);
}

/* Adds the large variables in a segment's zeroed part (bss), or without any, all of that part. */
static void add_bss(located_object_list *objects, const struct object *object, bool in_program,
		    uint64_t bias, const GElf_Phdr *segment, uint64_t min_bytes)
{
	struct range bss = { segment->p_vaddr + segment->p_filesz,
			     segment->p_vaddr + segment->p_memsz };
	enum region region = in_program ? REGION_DATA : REGION_LIBS;
	uint64_t next = bss.start;

	if (bss.end < bss.start + min_bytes)
		return;
	vec_each(symbol, &object->symbols) {
		if (symbol->bytes < min_bytes || symbol->address < next ||
		    symbol->address + symbol->bytes > bss.end)
			continue;
		next = symbol->address + symbol->bytes;
		add_object(objects, name_readable(symbol->name, false), region,
			   (struct range){ bias + symbol->address, bias + next });
	}
	if (next == bss.start)
		add_object(objects,
			   xasprintf("variables of %s",
				     in_program ? "the program" : text_basename(object->path)),
			   region, (struct range){ bias + bss.start, bias + bss.end });
}

struct error *located_objects_add_variables(located_object_list *objects, struct run *run,
					    uint64_t min_bytes)
{
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };

	TRY(loader_list(&run->tracee, run->tid, &run->target->mappings, true, &loaded));
	for (size_t i = 0; i < loaded.objects.count; i++) {
		vec_each(segment, &loaded.objects.at[i]->segments)
			add_bss(objects, loaded.objects.at[i],
				loaded.mappings.at[i] == MAPPING_PROGRAM, loaded.biases.at[i],
				segment, min_bytes);
	}
	return NULL;
}

/*
 * Returns the end of the block that starts @range. The kernel merges adjacent mappings, but those
 * of glibc's malloc begin with their size.
 */
static remote_addr end_of_block(pid_t pid, struct range range)
{
	uint64_t header[2] = { 0 };

	proc_read_memory(pid, range.start, header, sizeof(header));

	uint64_t bytes = page_floor(header[1]);

	if (header[0] || header[1] - bytes != MAPPED_CHUNK_FLAGS || !bytes ||
	    bytes > range.end - range.start)
		return range.end;
	return range.start + bytes;
}

void located_objects_add_blocks(located_object_list *objects, const struct run *run,
				uint64_t min_bytes)
{
	vec_each(area, &run->layout.areas) {
		if (area->shared || !(area->prot & PROT_WRITE) ||
		    area->range.end - area->range.start < min_bytes)
			continue;
		if (area->region == REGION_HEAP)
			add_object(objects, xstrdup(HEAP_OBJECT_NAME), REGION_HEAP, area->range);
		for (struct range rest = area->range;
		     area->region == REGION_ANON && rest.start < rest.end;) {
			struct range block = { rest.start, end_of_block(run->tracee.pid, rest) };

			if (block.end - block.start >= min_bytes)
				add_object(
					objects,
					xasprintf("the block at %#lx", (unsigned long)block.start),
					REGION_ANON, block);
			rest.start = block.end;
		}
	}
}

void located_objects_deinit(located_object_list *objects)
{
	vec_each(object, objects)
		free(object->key.name);
	vec_free(objects);
}
