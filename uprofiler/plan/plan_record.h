/*
 * A plan is a placement that migrate has confirmed, and that run applies. It names objects and not
 * addresses, so it holds under address randomization and for another input.
 */
#pragma once

#include "experiment/profile_result.h"

/* When the program maps an object, which decides how long a run must be watched for it. */
enum allocated {
	ALLOCATED_ONCE,
	ALLOCATED_BEFORE_CALL, /* several times, all before the call */
	ALLOCATED_IN_CALL, /* several times, and in the call too */
};

struct plan_object {
	char *name;
	enum region region;
	int64_t bytes; /* as measured */

	/* In a plan for huge pages. */
	string_list stack; /* the call sites that map it, from the innermost */
	enum allocated allocated;
	char *advice; /* how the source could ask for the same, or NULL */

	/* In a plan that moves pages. */
	char *mapping; /* NULL for an allocation, which is found by its name */
	int64_t offset_bytes; /* where the @bytes to move begin in the mapping or the allocation */
	bool whole; /* all of the allocation moves, whatever its size */
};

typedef VEC(struct plan_object) plan_object_list;

/* A zeroed plan places nothing. */
struct plan {
	char *pool, *rest; /* @rest may be NULL */
	int64_t huge_page_bytes; /* not 0 if the objects get huge pages as they are mapped */
	int64_t budget_bytes; /* the most memory that may get huge pages */
	struct estimate speedup; /* the plain program's time over the time with the plan */
	int64_t calls; /* how many calls in a row each launch has timed */
	int64_t pairs; /* of launches */
	plan_object_list objects;
};

/* The schema fields for a RECORD that has the member "speedup". */
#define SPEEDUP_FIELDS                                           \
	OPTIONAL("speedup", speedup.value, REAL, NAN),           \
		OPTIONAL("speedup_low", speedup.low, REAL, NAN), \
		OPTIONAL("speedup_high", speedup.high, REAL, NAN)

extern const struct field plan_schema[];

void plan_deinit(struct plan *plan);
struct plan_object plan_object_copy(const struct plan_object *object);
void plan_objects_deinit(plan_object_list *objects);
uint64_t plan_bytes(const struct plan *plan);
/* Adds the objects that the @count @pages of @profile belong to. */
void plan_add_pages(struct plan *plan, const struct profile *profile,
		    const struct page_record *const *pages, size_t count);

/* The part of a result of migrate that run needs. */
struct plan_file {
	struct result head;
	struct method method;
	struct plan plan;
	char *summary; /* NULL in a result from before there were plans */
	VEC(char) points; /* their contents are not read */
};

/* Reads a plan into a zeroed @file. Call result_deinit() even after a failure. */
FALLIBLE plan_file_load(struct plan_file *file, const char *path);
/* Fails if the plan in @file was measured on another kind of machine. */
FALLIBLE plan_file_check_machine(const struct plan_file *file, const char *path);
