/* Copies code, so that only the copies count and whatever runs outside of regions pays nothing. */
#include "pass.h"

#if LLVM_VERSION_MAJOR >= 17
#include <llvm/IR/AttributeMask.h>
#endif
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace bbprof
{
namespace
{
/* A label of assembly can be defined only once, and one that is kept leads into the original. */
bool can_copy(Function &function)
{
	static const Regex label("(^|[\n;])[ \t]*[A-Za-z_.][A-Za-z0-9_.]*:");
	SetVector<GlobalVariable *> tables;
	bool has_labels =
		any_of(function, [](BasicBlock &block) { return block.hasAddressTaken(); });

	for (Instruction &instruction : instructions(function)) {
		auto *call = dyn_cast<CallBase>(&instruction);
		auto *code = call ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;

		if ((has_labels && is_marker(instruction)) ||
		    (code && label.match(code->getAsmString())))
			return false;
	}
	return find_label_tables(function, tables);
}

/* The loader calls a resolver before threads have their variables. */
bool can_count(Function &function)
{
	return !function.isDeclarationForLinker() && !function.hasFnAttribute(Attribute::Naked) &&
	       !function.isPresplitCoroutine() &&
	       none_of(function.users(), [](User *user) { return isa<GlobalIFunc>(user); });
}

bool is_one_definition(const Function &function)
{
	return function.hasLinkOnceODRLinkage() || function.hasWeakODRLinkage();
}

Function *make_clone(Function &function)
{
	ValueToValueMapTy map;
	Function *clone = CloneFunction(&function, map);

	clone->setName(function.getName() + ".bbprof");
	clone->setComdat(nullptr);
	clone->setSection("");
	if (is_one_definition(function)) {
		clone->setLinkage(GlobalValue::LinkOnceODRLinkage);
		clone->setVisibility(GlobalValue::HiddenVisibility);
		clone->setComdat(function.getParent()->getOrInsertComdat(clone->getName()));
	} else {
		clone->setLinkage(GlobalValue::InternalLinkage);
	}
	copy_label_tables(function, *clone, map);
	return clone;
}

void drop_debug_values(BasicBlock &block)
{
	for (Instruction &instruction : make_early_inc_range(block)) {
#if LLVM_VERSION_MAJOR >= 19
		instruction.dropDbgRecords();
#endif
		if (isa<DbgInfoIntrinsic>(instruction))
			instruction.eraseFromParent();
	}
}

/* Any later use of a value may now come after either of its two definitions. */
void repair_values(ArrayRef<std::pair<Instruction *, Instruction *>> values)
{
	for (auto [plain, counting] : values) {
		SmallVector<Use *> uses;
		SSAUpdater updater;

		for (Instruction *value : { plain, counting }) {
			for (Use &use : value->uses()) {
				auto *user = cast<Instruction>(use.getUser());

				if (user->getParent() != value->getParent() || isa<PHINode>(user))
					uses.push_back(&use);
			}
		}
		if (uses.empty())
			continue;
		updater.Initialize(plain->getType(), "");
		updater.AddAvailableValue(plain->getParent(), plain);
		updater.AddAvailableValue(counting->getParent(), counting);
		for (Use *use : uses)
			updater.RewriteUse(*use);
	}
}

/* Leaves the entry with nothing but the variables, which both versions share. */
void isolate_variables(BasicBlock &entry)
{
	BasicBlock *body = entry.splitBasicBlock(entry.begin());

	for (Instruction &instruction : make_early_inc_range(*body)) {
		auto *variable = dyn_cast<AllocaInst>(&instruction);

		if (variable && isa<Constant>(variable->getArraySize()))
			variable->moveBefore(entry.getTerminator());
	}
}

void switch_after(Instruction *marker, BasicBlock *counting, BasicBlock *plain)
{
	Instruction *old = marker->getParent()->getTerminator();
	Builder at(old);

	at.CreateCondBr(at.CreateTrunc(marker, at.getInt1Ty()), counting, plain);
	old->eraseFromParent();
}

template <typename Holder> void drop_memory_attributes(Holder &holder)
{
	AttributeMask mask;

#if LLVM_VERSION_MAJOR >= 16
	mask.addAttribute(Attribute::Memory);
#else
	for (Attribute::AttrKind kind :
	     { Attribute::ReadNone, Attribute::ReadOnly, Attribute::WriteOnly,
	       Attribute::ArgMemOnly, Attribute::InaccessibleMemOnly,
	       Attribute::InaccessibleMemOrArgMemOnly })
		mask.addAttribute(kind);
#endif
	mask.addAttribute(Attribute::Speculatable);
	holder.removeFnAttrs(mask);
}
} // namespace

void allow_writes(Function &function)
{
	drop_memory_attributes(function);
}

void allow_writes(CallBase &call)
{
	drop_memory_attributes(call);
}

Twins::Twins(Module &module, const Settings &settings)
{
	SmallVector<Function *> originals; /* the twins join the module's list */

	for (Function &function : module) {
		if (can_count(function))
			originals.push_back(&function);
	}
	for (Function *function : originals) {
		if (!settings.all && can_copy(*function))
			copies[function] = make_clone(*function);
		else if (settings.all || any_of(instructions(*function), is_marker))
			copies[function] = function;
		else
			declare_name(module, "!" + readable_name(function->getName()));
	}
}

Function *Twins::direct(Function *function) const
{
	bool certain = function && (is_one_definition(*function) ||
				    (function->isDSOLocal() && !function->isInterposable()));

	return certain ? copies.lookup(function) : nullptr;
}

std::vector<Constant *> Twins::table() const
{
	std::vector<Constant *> pairs;

	for (auto [function, clone] : copies) {
		auto is_aliased = [](User *user) { return isa<GlobalAlias>(user); };
		/* An entry must name this very definition, and not one that replaces it. */
		Constant *own = function;

		if (function->hasLocalLinkage() && !function->hasAddressTaken() &&
		    none_of(function->users(), is_aliased))
			continue;
		if (function->hasComdat() && !is_one_definition(*function))
			continue;
		if (!direct(function))
			own = GlobalAlias::create(GlobalValue::PrivateLinkage, "bbprof.own",
						  function);
		pairs.push_back(own);
		pairs.push_back(clone == function ? own : clone);
	}
	return pairs;
}

BlockSet split_versions(Function &function)
{
	SmallVector<Instruction *> markers;
	SmallVector<BasicBlock *> originals, copies;
	SmallVector<std::pair<Instruction *, Instruction *>> values;
	ValueToValueMapTy map;

	isolate_variables(function.getEntryBlock());
	for (Instruction &instruction : instructions(function)) {
		if (is_marker(instruction))
			markers.push_back(&instruction);
	}
	for (Instruction *marker : markers)
		marker->getParent()->splitBasicBlock(marker->getNextNode());
	for (BasicBlock &block : drop_begin(function))
		originals.push_back(&block);
	for (BasicBlock *block : originals) {
		copies.push_back(CloneBasicBlock(block, map, "", &function));
		map[block] = copies.back();
		drop_debug_values(*copies.back());
		for (Instruction &instruction : *block) {
			if (!instruction.use_empty())
				values.emplace_back(&instruction,
						    cast<Instruction>(map[&instruction]));
		}
	}
	remapInstructionsInBlocks(copies, map);
	for (Instruction *marker : markers) {
		BasicBlock *plain = marker->getParent()->getSingleSuccessor();
		bool begins = runtime_name(*cast<CallBase>(marker)) == "begin";

		switch_after(begins ? marker : cast<Instruction>(map[marker]),
			     cast<BasicBlock>(map[plain]), plain);
	}
	repair_values(values);

	SmallVector<WeakVH> handles(originals.begin(), originals.end());
	BlockSet plain = { &function.getEntryBlock() };

	EliminateUnreachableBlocks(function);
	for (Value *block : handles) {
		if (block)
			plain.insert(cast<BasicBlock>(block));
	}
	return plain;
}

} // namespace bbprof
