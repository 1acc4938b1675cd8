#include "symbols/scopes.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* No real program nests its scopes this deep. */
#define MAX_DEPTH 200

/*
 * Returns the compilation unit at @pc. libdw looks only in .debug_aranges, which clang leaves out,
 * so this falls back on trying every unit.
 */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t pc, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = dwfl_module_addrdie(module, pc, bias);

	if (unit && dwarf_haspc(unit, pc - *bias) > 0)
		return unit;
	for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));) {
		if (dwarf_haspc(unit, pc - *bias) > 0)
			return unit;
	}
	return NULL;
}

/*
 * Whether an entry can contain functions without having an address range of its own.
 * dwarf_getscopes() misses the functions in such entries.
 */
static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_enumeration_type ||
	       tag == DW_TAG_union_type;
}

/*
 * Fills @path with the entries from the unit in @path[0] down to the innermost scope that contains
 * @pc, and returns the index of that scope.
 */
static int descend(Dwarf_Die *path, Dwarf_Addr pc)
{
	int found = 0, depth = !dwarf_child(&path[0], &path[1]);

	while (depth > found) {
		bool covers = dwarf_haspc(&path[depth], pc) > 0;

		found = covers ? depth : found;
		if ((covers || may_hold_functions(dwarf_tag(&path[depth]))) &&
		    depth + 1 < MAX_DEPTH && !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth > found && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	return found;
}

static const char *symbol_of(Dwarf_Die *scope)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_name, &attribute));
}

static struct source_scope place_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Word file = 0, line = 0;
	struct source_scope place = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;

	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file);
	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
	if (!dwarf_getsrcfiles(unit, &files, NULL))
		place.file = dwarf_filesrc(files, file, NULL, NULL);
	place.line = (int)line;
	return place;
}

const char *scopes_source_file(Dwfl_Module *module, uint64_t pc)
{
	Dwarf_Addr bias = 0;
	Dwarf_Die *unit = find_unit(module, pc, &bias);
	Dwarf_Die path[MAX_DEPTH], origin;
	Dwarf_Attribute name;

	if (!unit)
		return NULL;
	*path = *unit;
	/* With -flto, the unit is artificial, and the function gets its name from the real one. */
	for (int depth = descend(path, pc - bias); depth > 0; depth--) {
		if (dwarf_tag(&path[depth]) == DW_TAG_subprogram &&
		    dwarf_attr_integrate(&path[depth], DW_AT_name, &name) &&
		    dwarf_cu_die(name.cu, &origin, NULL, NULL, NULL, NULL, NULL, NULL) &&
		    dwarf_diename(&origin))
			return dwarf_diename(&origin);
	}
	return dwarf_diename(unit);
}

scope_list scopes_at(Dwfl_Module *module, uint64_t pc)
{
	scope_list scopes = { 0 };
	Dwarf_Addr bias = 0;
	Dwarf_Die *unit = module ? find_unit(module, pc, &bias) : NULL;
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, pc - bias) : NULL;
	struct source_scope place = { 0 };
	Dwarf_Die path[MAX_DEPTH];
	uint8_t type;

	if (!line)
		return scopes;
	place.file = dwarf_linesrc(line, NULL, NULL);
	dwarf_lineno(line, &place.line);
	/* With -gsplit-dwarf, the scopes are in a file of their own. */
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, path, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton || !path->cu)
		*path = *unit;
	for (int depth = descend(path, pc - bias); depth > 0 && place.file; depth--) {
		int tag = dwarf_tag(&path[depth]);

		if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
			continue;
		place.symbol = symbol_of(&path[depth]) ?: "?";
		vec_append(&scopes, place);
		if (tag == DW_TAG_subprogram)
			return scopes;
		place = place_of_call(unit, &path[depth]);
	}
	scopes.count = 0;
	return scopes;
}
