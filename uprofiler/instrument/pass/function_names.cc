/* Matches the names that are given to --roi with functions. */
#include "pass.h"

#include <llvm/Demangle/Demangle.h>

namespace bbprof
{
namespace
{
/*
 * Returns @name without template arguments and ABI tags, but keeps operators such as "<" and "[]".
 */
std::string without_template_arguments(StringRef name)
{
	const StringRef word = "operator";
	std::string bare;
	int depth = 0;

	for (size_t i = 0; i < name.size(); i++) {
		if (!depth && StringRef(bare).take_back(word.size()) == word) {
			StringRef rest = name.drop_front(i);
			StringRef sign =
				rest.take_while([](char c) { return strchr("<>=-[]", c); });

			/* The last '<' may open template arguments, as in "operator<<int>". */
			if (sign.size() > 1 && sign.back() == '<' && rest.size() > sign.size() &&
			    rest.back() == '>')
				sign = sign.drop_back();
			bare += sign.str();
			i += sign.size();
			if (i == name.size())
				break;
		}
		depth += name[i] == '<' || name[i] == '[';
		if (!depth)
			bare += name[i];
		depth -= depth && (name[i] == '>' || name[i] == ']');
	}
	return bare;
}

/*
 * Returns the symbol of @function, without its suffix if it is a version made by target_clones.
 * Those have a resolver, unlike clang's own helper functions, which have suffixes too.
 */
StringRef source_symbol(const Function &function)
{
	auto [symbol, suffix] = function.getName().split('.');
	bool is_clone = suffix != "resolver" &&
			function.getParent()->getFunction(symbol.str() + ".resolver");

	return is_clone ? symbol : function.getName();
}
} // namespace

bool name_matches_function(StringRef wanted, const Function &function)
{
	StringRef symbol = source_symbol(function);
	ItaniumPartialDemangler parts;
	std::string mangled = symbol.str(), full = readable_name(symbol), scoped = full;

	if (has_prefix(symbol, "_Z") && !parts.partialDemangle(mangled.c_str()) &&
	    parts.isFunction()) {
		char *name = parts.getFunctionName(nullptr, nullptr);

		scoped = name ? name : full;
		free(name);
	}

	std::string bare = without_template_arguments(scoped);

	for (StringRef name : { symbol, StringRef(full), StringRef(scoped), StringRef(bare) }) {
		if (name.consume_back(wanted) &&
		    (name.empty() ||
		     (name.consume_back("::") && name.count('(') == name.count(')'))))
			return true;
	}
	return false;
}

} // namespace bbprof
