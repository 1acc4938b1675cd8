/* Stands in for the files that use libdw, as if no file had debugging or unwinding information. */
#include "symbols/debuginfo.h"
#include "symbols/stack_copy.h"
#include "symbols/unwinder.h"

const bool debug_is_built;

void debuginfo_init(struct debuginfo *debug, UNUSED int fd, UNUSED const char *path,
		    UNUSED pid_t pid)
{
	*debug = (struct debuginfo){ 0 };
}

void debuginfo_deinit(UNUSED struct debuginfo *debug)
{
}

Elf *debuginfo_symbol_file(UNUSED const struct debuginfo *debug)
{
	return NULL;
}

void debuginfo_find_inliners(UNUSED const struct debuginfo *debug, UNUSED const char *name,
			     UNUSED name_list *inliners)
{
}

char *debuginfo_variable_source(UNUSED const struct debuginfo *debug, UNUSED uint64_t address)
{
	return NULL;
}

char *debuginfo_source_line(UNUSED const struct debuginfo *debug, UNUSED uint64_t address)
{
	return NULL;
}

const char *debuginfo_source_file(UNUSED const struct debuginfo *debug, UNUSED uint64_t address)
{
	return NULL;
}

bool debuginfo_needs_zstd(UNUSED const struct debuginfo *debug)
{
	return false;
}

bool debuginfo_may_be_entry(UNUSED const struct debuginfo *debug, UNUSED uint64_t address)
{
	return true;
}

frame_list unwinder_walk(UNUSED struct unwinder *unwinder, UNUSED pid_t pid, UNUSED pid_t tid,
			 UNUSED size_t max)
{
	return (frame_list){ 0 };
}

void unwinder_deinit(UNUSED struct unwinder *unwinder)
{
}

bool unwinder_knows(UNUSED const struct unwinder *unwinder, UNUSED remote_addr address)
{
	return false;
}

char *unwinder_function(UNUSED const struct unwinder *unwinder, UNUSED remote_addr pc)
{
	return xstrdup("unknown");
}

string_list unwinder_call_sites(UNUSED const struct unwinder *unwinder,
				UNUSED const frame_list *frames, UNUSED size_t max)
{
	return (string_list){ 0 };
}

bool stack_copy_covers(UNUSED const struct debuginfo *debug, UNUSED uint64_t address)
{
	return false;
}

enum unwind_step stack_copy_unwind(UNUSED struct stack_copy *stack,
				   UNUSED const struct debuginfo *debug, UNUSED uint64_t bias)
{
	return UNWIND_LOST;
}
