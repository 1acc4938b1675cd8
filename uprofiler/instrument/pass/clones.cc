/*
 * Clones code, so that only the clones get counters and code outside of regions runs at full speed.
 */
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
/*
 * Returns whether @function can be cloned. A label in inline assembly can be defined only once, and
 * the address of a C label that is stored in a variable would lead back into the original.
 */
bool can_clone(Function &function)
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

/*
 * Returns whether @function can have counters. An IFUNC resolver cannot, because the loader calls
 * it before thread-local storage is set up.
 */
bool can_count(Function &function)
{
	return !function.isDeclarationForLinker() && !function.hasFnAttribute(Attribute::Naked) &&
	       !function.isPresplitCoroutine() &&
	       none_of(function.users(), [](User *user) { return isa<GlobalIFunc>(user); });
}

/* Returns whether the one-definition rule makes all definitions of @function equivalent. */
bool has_odr_linkage(const Function &function)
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
	if (has_odr_linkage(function)) {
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

/* Restores SSA form, since a use may follow either the plain or the counting definition. */
void repair_ssa(ArrayRef<std::pair<Instruction *, Instruction *>> values)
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

/* Splits @entry so that it holds only the allocas, which both versions of the body share. */
void isolate_allocas(BasicBlock &entry)
{
	BasicBlock *body = entry.splitBasicBlock(entry.begin());

	for (Instruction &instruction : make_early_inc_range(*body)) {
		auto *variable = dyn_cast<AllocaInst>(&instruction);

		if (variable && isa<Constant>(variable->getArraySize()))
			variable->moveBefore(entry.getTerminator());
	}
}

/* Ends the block of @marker with a branch on bit 0 of its result. */
void switch_after(Instruction *marker, BasicBlock *counting, BasicBlock *plain)
{
	Instruction *old = marker->getParent()->getTerminator();
	Builder irb(old);

	irb.CreateCondBr(irb.CreateTrunc(marker, irb.getInt1Ty()), counting, plain);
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

Clones::Clones(Module &module, const Settings &settings)
{
	SmallVector<Function *> originals; /* a snapshot, since cloning adds to the module */

	for (Function &function : module) {
		if (can_count(function))
			originals.push_back(&function);
	}
	for (Function *function : originals) {
		if (!settings.all && can_clone(*function))
			copies[function] = make_clone(*function);
		else if (settings.all || any_of(instructions(*function), is_marker))
			copies[function] = function;
		else
			declare_name(module, "!" + readable_name(function->getName()));
	}
}

Function *Clones::direct_clone(Function *function) const
{
	bool certain = function && (has_odr_linkage(*function) ||
				    (function->isDSOLocal() && !function->isInterposable()));

	return certain ? copies.lookup(function) : nullptr;
}

std::vector<Constant *> Clones::table() const
{
	std::vector<Constant *> pairs;

	for (auto [function, clone] : copies) {
		auto is_aliased = [](User *user) { return isa<GlobalAlias>(user); };
		/* The entry must refer to this definition even if the symbol is interposed. */
		Constant *own = function;

		if (function->hasLocalLinkage() && !function->hasAddressTaken() &&
		    none_of(function->users(), is_aliased))
			continue;
		if (function->hasComdat() && !has_odr_linkage(*function))
			continue;
		if (!direct_clone(function))
			own = GlobalAlias::create(GlobalValue::PrivateLinkage, "bbprof.own",
						  function);
		pairs.push_back(own);
		pairs.push_back(clone == function ? own : clone);
	}
	return pairs;
}

BlockSet split_plain_and_counting(Function &function)
{
	SmallVector<Instruction *> markers;
	SmallVector<BasicBlock *> originals, copies;
	SmallVector<std::pair<Instruction *, Instruction *>> values;
	ValueToValueMapTy map;

	isolate_allocas(function.getEntryBlock());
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
	repair_ssa(values);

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
