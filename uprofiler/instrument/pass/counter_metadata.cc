/* Collects what the counters mean, and leaves it in the object file for the runtime to publish. */
#include "pass.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace bbprof
{
namespace
{
/* Before every constructor that a program can have, and after every destructor. */
constexpr int first_priority = 2;

template <typename Item> void append_bytes(std::string &bytes, const Item *items, size_t count)
{
	bytes.append(reinterpret_cast<const char *>(items), count * sizeof(Item));
}

Constant *define(Module &module, Constant *value, bool constant, const char *name)
{
	auto *variable = new GlobalVariable(module, value->getType(), constant,
					    GlobalValue::InternalLinkage, value, name);

	variable->setAlignment(Align(sizeof(uint64_t)));
	return variable;
}

Function *define_call(Module &module, StringRef name, GlobalVariable *descriptor)
{
	Builder at(module.getContext());
	Function *function = Function::createWithDefaultAttr(
		FunctionType::get(at.getVoidTy(), false), GlobalValue::InternalLinkage, 0,
		"bbprof." + name, &module);

	function->setDoesNotThrow();
	at.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
	call_runtime(at, name, at.getVoidTy(), { descriptor });
	at.CreateRetVoid();
	return function;
}

/* Of the first access, or failing that of anything. */
const DILocation *location_of(const BasicBlock &block)
{
	const DILocation *any = nullptr;

	for (const Instruction &instruction : block) {
		const DILocation *location = instruction.getDebugLoc();

		if (!location || !location->getLine() || instruction.isDebugOrPseudoInst())
			continue;
		if (instruction.mayReadOrWriteMemory())
			return location;
		any = any ? any : location;
	}
	return any;
}
} // namespace

Chart::Chart(Module &of_module) : module(of_module)
{
	Builder types(module.getContext());
	Type *word = types.getInt64Ty(), *pointer = types.getPtrTy();
	Type *type = StructType::get(word, word, word, pointer, word, pointer, word, pointer, word,
				     pointer, word, pointer);

	static_assert(sizeof(rt_module) == 12 * sizeof(uint64_t));
	variable = new GlobalVariable(module, type, false, GlobalValue::InternalLinkage,
				      Constant::getNullValue(type), "bbprof.module");
	intern("");
}

uint32_t Chart::intern(StringRef text)
{
	auto [entry, added] = offsets.try_emplace(text, strings.size());

	if (added)
		strings += text.str() + '\0';
	return entry->second;
}

uint32_t Chart::add_block(const BasicBlock &block, StringRef function, uint32_t index,
			  const Mix &mix)
{
	const DILocation *location = location_of(block);
	const DISubprogram *own = block.getParent()->getSubprogram();
	StringRef source = module.getSourceFileName();
	bbprof_block record = { intern(function),
				intern(own ? own->getFilename() : source),
				own ? own->getLine() : 0,
				intern(location ? location->getFilename() : source),
				location ? location->getLine() : 0,
				index,
				{} };

	copy(mix, record.mix);
	blocks.push_back(record);
	return blocks.size() - 1;
}

void Chart::add_cost(uint32_t block, uint32_t instructions)
{
	blocks[block].mix[BBPROF_MIX_ADDED] += instructions;
}

uint32_t Chart::add_counter(uint16_t words)
{
	counters += words;
	return counters - words;
}

void Chart::add_term(const bbprof_term &term, StringRef name)
{
	bbprof_term named = term;

	named.name = intern(name);
	for (bbprof_term &old : reverse(terms)) {
		if (old.block != named.block)
			break;
		if (std::tie(old.counter, old.name, old.meaning, old.place) ==
			    std::tie(named.counter, named.name, named.meaning, named.place) &&
		    old.weight <= UINT32_MAX - named.weight) {
			old.weight += named.weight;
			return;
		}
	}
	terms.push_back(named);
}

GlobalVariable *Chart::descriptor() const
{
	return variable;
}

void Chart::finish(bool whole_program, ArrayRef<Constant *> clones)
{
	Builder at(module.getContext());
	const uint32_t sizes[] = { uint32_t(blocks.size()), uint32_t(terms.size()) };
	std::string chart, names = declared_names(module);
	auto text = [&](StringRef bytes, const char *name) {
		return define(module, ConstantDataArray::getString(at.getContext(), bytes, false),
			      true, name);
	};

	append_bytes(chart, sizes, 2);
	append_bytes(chart, blocks.data(), blocks.size());
	append_bytes(chart, terms.data(), terms.size());
	chart += strings;

	Constant *table = ConstantArray::get(ArrayType::get(at.getPtrTy(), clones.size()), clones);
	Constant *spare = ConstantAggregateZero::get(ArrayType::get(
		at.getInt64Ty(), sizeof(bbprof_sheet) / sizeof(uint64_t) + counters));

	variable->setInitializer(ConstantStruct::getAnon(
		{ at.getInt64(0), at.getInt64(whole_program), at.getInt64(counters),
		  text(chart, "bbprof.chart"), at.getInt64(chart.size()),
		  define(module, table, true, "bbprof.twins"), at.getInt64(clones.size() / 2),
		  text(names, "bbprof.names"), at.getInt64(names.size()),
		  define(module, spare, false, "bbprof.spare"), at.getInt64(0),
		  Constant::getNullValue(at.getPtrTy()) }));
	appendToGlobalCtors(module, define_call(module, "load_v1", variable), first_priority);
	appendToGlobalDtors(module, define_call(module, "unload", variable), first_priority);
}

} // namespace bbprof
