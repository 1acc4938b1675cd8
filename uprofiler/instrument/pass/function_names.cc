/* Which functions a name that is given to --roi stands for. */
#include "pass.h"

#include <llvm/Demangle/Demangle.h>

namespace bbprof
{
namespace
{
std::string without_arguments(StringRef name)
{
	const StringRef word = "operator";
	std::string bare;
	int depth = 0;

	for (size_t i = 0; i < name.size(); i++) {
		if (!depth && StringRef(bare).take_back(word.size()) == word) {
			StringRef rest = name.drop_front(i);
			StringRef sign =
				rest.take_while([](char c) { return strchr("<>=-[]", c); });

			/* The last of "<<" may open the arguments of a template. */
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

/* Each of the target_clones has a suffix, but so have the helpers that clang makes. */
StringRef source_symbol(const Function &function)
{
	auto [symbol, suffix] = function.getName().split('.');
	bool is_clone = suffix != "resolver" &&
			function.getParent()->getFunction(symbol.str() + ".resolver");

	return is_clone ? symbol : function.getName();
}
} // namespace

bool names_function(StringRef wanted, const Function &function)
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

	std::string bare = without_arguments(scoped);

	for (StringRef name : { symbol, StringRef(full), StringRef(scoped), StringRef(bare) }) {
		if (name.consume_back(wanted) &&
		    (name.empty() ||
		     (name.consume_back("::") && name.count('(') == name.count(')'))))
			return true;
	}
	return false;
}

} // namespace bbprof
