#include "symbols/debuginfo.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "symbols/debug_file.h"
#include "symbols/scopes.h"
#include "util/text.h"

/* No real program nests its scopes this deep, and a damaged file must not exhaust the stack. */
#define MAX_DEPTH 200

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

const bool debug_is_built = true;

static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	int fd = dwfl_linux_proc_find_elf(module, data, name, base, path, elf);

	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

Dwfl *debuginfo_begin(void)
{
	static const Dwfl_Callbacks callbacks = { find_elf, .find_debuginfo = debug_file_find };

	return dwfl_begin(&callbacks);
}

void debuginfo_init(struct debuginfo *debug, int fd, const char *path, pid_t pid)
{
	/*
	 * This keeps libdw off the network. The target's environment is a copy, and is unaffected.
	 */
	unsetenv("DEBUGINFOD_URLS");
	debug->session = debuginfo_begin();
	if (!debug->session)
		return;

	/* libdw takes the descriptor over if it succeeds. */
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	debug->module =
		copy < 0 ? NULL : dwfl_report_elf(debug->session, path, path, copy, 0, true);
	if (debug->module)
		debug_file_set_process(debug->module, pid);
	else
		cleanup_close(&copy);
	dwfl_report_end(debug->session, NULL, NULL);
}

void debuginfo_deinit(struct debuginfo *debug)
{
	dwfl_end(debug->session);
	*debug = (struct debuginfo){ 0 };
}

Elf *debuginfo_symbol_file(const struct debuginfo *debug)
{
	int count = debug->module ? dwfl_module_getsymtab(debug->module) : 0;
	Dwarf_Addr address;
	Elf *own = count > 0 ? dwfl_module_getelf(debug->module, &address) : NULL;

	for (int i = 0; i < count; i++) {
		Elf *source = NULL;

		dwfl_module_getsym_info(debug->module, i, &(GElf_Sym){ 0 }, &address, NULL, &source,
					NULL);
		if (source && source != own)
			return source;
	}
	return NULL;
}

static const char *name_of(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_name, &attribute));
}

static void add_once(name_list *names, const char *name)
{
	vec_each(known, names) {
		if (strcmp(*known, name) == 0)
			return;
	}
	vec_push(names, name);
}

struct scope {
	Dwarf_Die entry;
	const char *function; /* the enclosing function, or NULL */
};

/* Calls @visit for each entry of each compilation unit, depth first, until it returns true. */
static void walk_entries(const struct debuginfo *debug,
			 bool (*visit)(struct scope *scope, void *context), void *context)
{
	Dwarf_Addr bias;

	for (Dwarf_Die *unit = NULL;
	     debug->module && (unit = dwfl_module_nextcu(debug->module, unit, &bias));) {
		struct scope scopes[MAX_DEPTH] = { { .entry = *unit } };

		for (int depth = 0; depth >= 0;) {
			struct scope *scope = &scopes[depth];

			if (visit(scope, context))
				return;
			if (depth + 1 < MAX_DEPTH && !dwarf_child(&scope->entry, &scope[1].entry)) {
				scope[1].function = dwarf_tag(&scope->entry) == DW_TAG_subprogram ?
							    name_of(&scope->entry) :
							    scope->function;
				depth++;
				continue;
			}
			while (depth > 0 &&
			       dwarf_siblingof(&scopes[depth].entry, &scopes[depth].entry))
				depth--;
			depth -= !depth;
		}
	}
}

struct inliner_search {
	const char *name;
	name_list *inliners;
};

static bool add_inliner(struct scope *scope, void *context)
{
	const struct inliner_search *search = context;

	if (dwarf_tag(&scope->entry) == DW_TAG_inlined_subroutine && scope->function &&
	    strcmp(name_of(&scope->entry) ?: "", search->name) == 0)
		add_once(search->inliners, scope->function);
	return false;
}

void debuginfo_find_inliners(const struct debuginfo *debug, const char *name, name_list *inliners)
{
	walk_entries(debug, add_inliner, &(struct inliner_search){ name, inliners });
}

struct variable_search {
	uint64_t address;
	char *source;
};

static bool find_variable(struct scope *scope, void *context)
{
	struct variable_search *search = context;
	Dwarf_Attribute location, operand;
	Dwarf_Addr address;
	Dwarf_Op *op;
	size_t count;
	int line;

	if (dwarf_tag(&scope->entry) != DW_TAG_variable ||
	    !dwarf_attr(&scope->entry, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &op, &count) || count != 1)
		return false;
	address = op->atom == DW_OP_addr ? op->number : 0;
	/* clang keeps addresses in a table of their own. */
	if (op->atom == DW_OP_addrx && !dwarf_getlocation_attr(&location, op, &operand))
		dwarf_formaddr(&operand, &address);
	if (address != search->address || dwarf_decl_line(&scope->entry, &line))
		return false;

	Dwarf_Die unit;
	const char *file = dwarf_decl_file(&scope->entry) ?:
				   dwarf_diename(dwarf_diecu(&scope->entry, &unit, NULL, NULL));

	search->source = file ? xasprintf("%s:%d", text_basename(file), line) : NULL;
	return true;
}

char *debuginfo_variable_source(const struct debuginfo *debug, uint64_t address)
{
	struct variable_search search = { .address = address };

	walk_entries(debug, find_variable, &search);
	return search.source;
}

char *debuginfo_source_line(const struct debuginfo *debug, uint64_t address)
{
	scope_list scopes AUTO_VEC =
		debug->module ? scopes_at(debug->module, address) : (scope_list){ 0 };

	return scopes.count ? xasprintf("%s:%d", text_basename(scopes.at->file), scopes.at->line) :
			      NULL;
}

const char *debuginfo_source_file(const struct debuginfo *debug, uint64_t address)
{
	return debug->module ? scopes_source_file(debug->module, address) : NULL;
}

static bool has_zstd_section(Elf *elf)
{
	GElf_Chdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getchdr(section, &header) && header.ch_type == ELFCOMPRESS_ZSTD)
			return true;
	}
	return false;
}

bool debuginfo_needs_zstd(const struct debuginfo *debug)
{
	Dwarf_Addr bias;

	return debug->module &&
	       (has_zstd_section(dwfl_module_getelf(debug->module, &bias)) ||
		has_zstd_section(debuginfo_symbol_file(debug))) &&
	       !dwfl_module_nextcu(debug->module, NULL, &bias);
}

bool debuginfo_may_be_entry(const struct debuginfo *debug, uint64_t address)
{
	Dwarf_Addr bias, start = address;
	Dwarf_CFI *tables = debug->module ? dwfl_module_eh_cfi(debug->module, &bias) : NULL;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t steps;

	if (!tables || dwarf_cfi_addrframe(tables, address - bias, &frame))
		return true;
	dwarf_frame_info(frame, &start, NULL, NULL);
	/* At an entry, the stack holds no more than the return address. */
	return start == address - bias && !dwarf_frame_cfa(frame, &rule, &steps) && steps == 1 &&
	       rule->number2 <= sizeof(uint64_t);
}
