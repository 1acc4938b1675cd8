#include "stress/access_ops.h"

#include "defs.h"
#include "util/parse.h"

const char *const access_op_names[] = { "read",	       "write",	      "modify",	     "copy",
					"read-nt",     "write-nt",    "modify-nt",   "copy-nt",
					"prefetch-l1", "prefetch-l2", "prefetch-l3", "zero",
					"chase",       NULL };
const char *const access_pattern_names[] = { "sequential", "strided", "random", NULL };
const char *const access_caching_names[] = { "cached", "flushed", "uncached", NULL };
const char *const access_vector_names[] = { ARCH_VECTOR_NAMES, NULL };

_Static_assert(ARRAY_SIZE(access_op_names) == KPROFILER_OP_CHASE + 2, "each has a name");

bool access_parse_ops(const char *list, unsigned int *ops)
{
	for (char *name; (name = parse_next_name(&list));) {
		int op = parse_choice(name, access_op_names);

		free(name);
		if (op < 0)
			return false;
		*ops |= 1U << op;
	}
	return true;
}

struct error *access_check_op(enum kprofiler_op op, enum kprofiler_vectors vectors)
{
	struct kprofiler_access access = { op, .vectors = vectors, .bytes = access_unit_bytes(op) };

	if (vectors > walk_widest_vectors())
		return error_hint(error_new(STATUS_MACHINE, NULL, "this processor lacks %s",
					    access_vector_names[vectors] ?: "those vectors"),
				  "leave --vectors out, to use %s",
				  access_vector_names[walk_widest_vectors()]);
	if (!walk_check(&access))
		return NULL;
	if (op == KPROFILER_OP_ZERO)
		return error_new(STATUS_MACHINE, "write-nt also fills lines without reading them",
				 "this processor lacks " ARCH_ZERO_NAME ", which \"zero\" needs");
	return error_new(STATUS_MACHINE, "use the operation without -nt",
			 "this processor lacks the non-temporal loads that \"%s\" needs",
			 access_op_names[op]);
}

enum kprofiler_pattern access_default_pattern(enum kprofiler_op op)
{
	return op == KPROFILER_OP_CHASE ? KPROFILER_PATTERN_RANDOM : KPROFILER_PATTERN_SEQUENTIAL;
}

uint64_t access_counted_bytes(enum kprofiler_op op)
{
	bool both = walk_copies(op) || op == KPROFILER_OP_MODIFY || op == KPROFILER_OP_MODIFY_NT;

	return KPROFILER_LINE_BYTES << both;
}

uint64_t access_unit_bytes(enum kprofiler_op op)
{
	return KPROFILER_LINE_BYTES << walk_copies(op);
}
