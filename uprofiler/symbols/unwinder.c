#include "symbols/unwinder.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>

#include "arch/arch.h"
#include "symbols/debuginfo.h"
#include "symbols/frame_registers.h"
#include "symbols/name_matching.h"
#include "symbols/scopes.h"
#include "util/text.h"

/* How many frames without a name may lie between two wrappers. */
#define MAX_NAMELESS 3

struct walk {
	frame_list frames;
	size_t max;
};

static int add_frame(Dwfl_Frame *state, void *context)
{
	struct walk *walk = context;
	struct frame frame = { 0 };
	bool running;

	if (!dwfl_frame_pc(state, &frame.pc, &running))
		return DWARF_CB_ABORT;
	frame.pc -= !running;
#ifdef HAVE_DWFL_FRAME_REG
	dwfl_frame_reg(state, ARCH_DWARF_SP, &frame.sp);
#endif
	vec_append(&walk->frames, frame);
	return walk->frames.count < walk->max ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void report_modules(Dwfl *session, pid_t tid)
{
	dwfl_report_begin(session);
	dwfl_linux_proc_report(session, tid);
	dwfl_report_end(session, NULL, NULL);
}

frame_list unwinder_walk(struct unwinder *unwinder, pid_t pid, pid_t tid, size_t max)
{
	struct walk walk = { .max = max };

	if (!unwinder->session && (unwinder->session = debuginfo_begin())) {
		report_modules(unwinder->session, tid);
		dwfl_linux_proc_attach(unwinder->session, pid, true);
	}
	if (!unwinder->session)
		return walk.frames;
	dwfl_getthread_frames(unwinder->session, tid, add_frame, &walk);
	/* Unwinding stops in a library loaded since the last report, so report again and retry. */
	vec_each(frame, &walk.frames) {
		if (unwinder_knows(unwinder, frame->pc))
			continue;
		report_modules(unwinder->session, tid);
		walk.frames.count = 0;
		dwfl_getthread_frames(unwinder->session, tid, add_frame, &walk);
		break;
	}
#ifndef HAVE_DWFL_FRAME_REG
	frame_registers_find_sp(unwinder->session, tid, &walk.frames);
#endif
	return walk.frames;
}

void unwinder_deinit(struct unwinder *unwinder)
{
	dwfl_end(unwinder->session);
	unwinder->session = NULL;
}

bool unwinder_knows(const struct unwinder *unwinder, remote_addr address)
{
	return dwfl_addrmodule(unwinder->session, address);
}

/* Returns the readable name of the symbol that covers @pc, or NULL. */
static char *symbol_at(const struct unwinder *unwinder, remote_addr pc, GElf_Off *offset)
{
	Dwfl_Module *module = dwfl_addrmodule(unwinder->session, pc);
	GElf_Sym symbol = { 0 };
	const char *name =
		module ? dwfl_module_addrinfo(module, pc, offset, &symbol, NULL, NULL, NULL) : NULL;

	return name && *offset < symbol.st_size ? name_readable(name, false) : NULL;
}

/* Returns @pc as LIBRARY:0xADDRESS, which is a form that the FUNCTION argument accepts. */
static char *address_in_file(const struct unwinder *unwinder, remote_addr pc)
{
	Dwfl_Module *module = dwfl_addrmodule(unwinder->session, pc);
	GElf_Addr bias;

	if (!module || !dwfl_module_getelf(module, &bias))
		return xstrdup("generated code");
	return xasprintf(
		"%s:0x%" PRIx64,
		text_basename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL)),
		pc - bias);
}

char *unwinder_function(const struct unwinder *unwinder, remote_addr pc)
{
	return symbol_at(unwinder, pc, &(GElf_Off){ 0 }) ?: address_in_file(unwinder, pc);
}

/*
 * Appends the functions and lines at @pc to @sites, from the innermost inlined one outward and
 * without wrappers. Returns whether @pc has line numbers.
 */
static bool find_source(const struct unwinder *unwinder, remote_addr pc, string_list *sites)
{
	scope_list scopes AUTO_VEC = scopes_at(dwfl_addrmodule(unwinder->session, pc), pc);

	vec_each(scope, &scopes) {
		AUTO_FREE char *name = name_readable(scope->symbol, false);

		if (name_is_wrapper(name) || strstr(scope->file, "/include/c++/") ||
		    text_starts_with(scope->file, "/rustc/"))
			continue;
		string_list_addf(sites, "%s (%s:%d)", name, text_basename(scope->file),
				 scope->line);
	}
	return scopes.count;
}

/*
 * Whether the nearest named caller of frame @index is a wrapper. In a stripped library, a wrapper
 * may call the allocator through functions that have no symbol.
 */
static bool leads_to_wrapper(const struct unwinder *unwinder, const frame_list *frames,
			     size_t index)
{
	for (size_t i = index + 1; i < frames->count && i <= index + MAX_NAMELESS; i++) {
		AUTO_FREE char *name = symbol_at(unwinder, frames->at[i].pc, &(GElf_Off){ 0 });

		if (name)
			return name_is_wrapper(name);
	}
	return false;
}

/*
 * Names a call site that has no symbol. An address alone says little, so the nearest named caller
 * in the same file is added.
 */
static char *nameless_site(const struct unwinder *unwinder, const frame_list *frames, size_t index)
{
	Dwfl_Module *module = dwfl_addrmodule(unwinder->session, frames->at[index].pc);
	AUTO_FREE char *address = address_in_file(unwinder, frames->at[index].pc + 1);

	while (++index < frames->count &&
	       dwfl_addrmodule(unwinder->session, frames->at[index].pc) == module) {
		AUTO_FREE char *caller =
			symbol_at(unwinder, frames->at[index].pc, &(GElf_Off){ 0 });

		if (caller && !name_is_wrapper(caller))
			return xasprintf("under %s (%s)", caller, address);
	}
	return xstrdup(address);
}

/*
 * Returns the index of the first caller outside the C library and the allocator. What they
 * allocate, such as a stream's buffer, is attributed to the code that called it.
 */
static size_t first_outside_libc(const struct unwinder *unwinder, const frame_list *frames)
{
	for (size_t i = 1; i < frames->count; i++) {
		AUTO_FREE char *address = address_in_file(unwinder, frames->at[i].pc);

		if (!text_starts_with(address, "libc.so") && !text_starts_with(address, "libc-2") &&
		    !(text_starts_with(address, "lib") && strstr(address, "malloc")))
			return i;
	}
	return 1;
}

string_list unwinder_call_sites(const struct unwinder *unwinder, const frame_list *frames,
				size_t max)
{
	string_list sites = { 0 };

	for (size_t i = first_outside_libc(unwinder, frames);
	     i < frames->count && sites.count < max; i++) {
		remote_addr pc = frames->at[i].pc;
		GElf_Off offset = 0;
		AUTO_FREE char *name = symbol_at(unwinder, pc, &offset);
		bool has_lines = find_source(unwinder, pc, &sites);

		if (!has_lines && name && !name_is_wrapper(name))
			string_list_addf(&sites, "%s+%#" PRIx64, name, offset + 1);
		else if (!has_lines && !name && !leads_to_wrapper(unwinder, frames, i))
			vec_push(&sites, nameless_site(unwinder, frames, i));
		if (name && strcmp(name, "main") == 0)
			break;
	}
	return sites;
}
