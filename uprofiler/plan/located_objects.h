/* Finds the objects of a process that can hold a huge page, without having seen them allocated. */
#pragma once

#include "plan/plan_record.h"
#include "target/traced_run.h"

#define HEAP_OBJECT_NAME "small blocks in the heap"

struct located_object {
	struct plan_object key;
	struct range range; /* in whole pages */
};

typedef VEC(struct located_object) located_object_list;

/* Adds the zeroed variables of at least @min_bytes in the program and its libraries. */
FALLIBLE located_objects_add_variables(located_object_list *objects, struct run *run,
				       uint64_t min_bytes);
/* Adds the heap, and the private anonymous blocks of at least @min_bytes, from run->layout. */
void located_objects_add_blocks(located_object_list *objects, const struct run *run,
				uint64_t min_bytes);
void located_objects_deinit(located_object_list *objects);
