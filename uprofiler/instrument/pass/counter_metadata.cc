/*
 * Collects what the counters mean, and stores that in the object file for the runtime to publish.
 */
#include "pass.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace bbprof
{
namespace
{
/* Runs the module's constructor before all of the program's, and its destructor after them. */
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

/* Defines a function that calls bbprof_rt_@name(@descriptor). */
Function *define_call(Module &module, StringRef name, GlobalVariable *descriptor)
{
	Builder irb(module.getContext());
	Function *function = Function::createWithDefaultAttr(
		FunctionType::get(irb.getVoidTy(), false), GlobalValue::InternalLinkage, 0,
		"bbprof." + name, &module);

	function->setDoesNotThrow();
	irb.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
	call_runtime(irb, name, irb.getVoidTy(), { descriptor });
	irb.CreateRetVoid();
	return function;
}

/* Returns the source location of the first access in @block, or else of its first instruction. */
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

CounterMetadata::CounterMetadata(Module &of_module) : module(of_module)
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

uint32_t CounterMetadata::intern(StringRef text)
{
	auto [entry, added] = offsets.try_emplace(text, strings.size());

	if (added)
		strings += text.str() + '\0';
	return entry->second;
}

uint32_t CounterMetadata::add_block(const BasicBlock &block, StringRef function, uint32_t index,
				    const Mix &mix)
{
	const DILocation *location = location_of(block);
	const DISubprogram *subprogram = block.getParent()->getSubprogram();
	StringRef source = module.getSourceFileName();
	bbprof_block record = { intern(function),
				intern(subprogram ? subprogram->getFilename() : source),
				subprogram ? subprogram->getLine() : 0,
				intern(location ? location->getFilename() : source),
				location ? location->getLine() : 0,
				index,
				{} };

	copy(mix, record.mix);
	blocks.push_back(record);
	return blocks.size() - 1;
}

void CounterMetadata::add_cost(uint32_t block, uint32_t instructions)
{
	blocks[block].mix[BBPROF_MIX_ADDED] += instructions;
}

uint32_t CounterMetadata::add_counter(uint16_t words)
{
	counters += words;
	return counters - words;
}

void CounterMetadata::add_term(const bbprof_term &term, StringRef name)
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

GlobalVariable *CounterMetadata::descriptor() const
{
	return variable;
}

void CounterMetadata::finish(bool whole_program, ArrayRef<Constant *> clones)
{
	Builder irb(module.getContext());
	const uint32_t sizes[] = { uint32_t(blocks.size()), uint32_t(terms.size()) };
	std::string metadata, names = declared_names(module);
	auto text = [&](StringRef bytes, const char *name) {
		return define(module, ConstantDataArray::getString(irb.getContext(), bytes, false),
			      true, name);
	};

	append_bytes(metadata, sizes, 2);
	append_bytes(metadata, blocks.data(), blocks.size());
	append_bytes(metadata, terms.data(), terms.size());
	metadata += strings;

	Constant *table = ConstantArray::get(ArrayType::get(irb.getPtrTy(), clones.size()), clones);
	Constant *discard_block = ConstantAggregateZero::get(ArrayType::get(
		irb.getInt64Ty(), sizeof(bbprof_sheet) / sizeof(uint64_t) + counters));

	variable->setInitializer(ConstantStruct::getAnon(
		{ irb.getInt64(0), irb.getInt64(whole_program), irb.getInt64(counters),
		  text(metadata, "bbprof.metadata"), irb.getInt64(metadata.size()),
		  define(module, table, true, "bbprof.clones"), irb.getInt64(clones.size() / 2),
		  text(names, "bbprof.names"), irb.getInt64(names.size()),
		  define(module, discard_block, false, "bbprof.discard"), irb.getInt64(0),
		  Constant::getNullValue(irb.getPtrTy()) }));
	appendToGlobalCtors(module, define_call(module, "load_v1", variable), first_priority);
	appendToGlobalDtors(module, define_call(module, "unload", variable), first_priority);
}

} // namespace bbprof
