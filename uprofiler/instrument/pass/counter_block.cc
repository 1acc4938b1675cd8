/* Emits the instructions that look up a thread's counter block and add to its counters. */
#include "pass.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace bbprof
{
namespace
{
Value *offset_by(Builder &irb, Value *pointer, size_t bytes)
{
	return irb.CreateConstInBoundsGEP1_64(irb.getInt8Ty(), pointer, bytes);
}

Value *load_word(Builder &irb, Value *pointer, size_t offset)
{
	return irb.CreateLoad(irb.getInt64Ty(), offset_by(irb, pointer, offset));
}

/* Adds @amount to a word. A @published word is read by other processes, so it is volatile. */
void add_word(Builder &irb, Value *pointer, Value *amount, bool published)
{
	irb.CreateStore(irb.CreateAdd(irb.CreateLoad(irb.getInt64Ty(), pointer, published), amount),
			pointer, published);
}

/* Emits a test of whether @address is in the struct bbprof_range at offset @range of @block. */
Value *is_within(Builder &irb, Value *address, Value *block, size_t range)
{
	Value *start = load_word(irb, block, range + offsetof(bbprof_range, start));

	return irb.CreateICmpULT(irb.CreateSub(address, start),
				 load_word(irb, block, range + offsetof(bbprof_range, bytes)));
}

GlobalVariable *runtime_variable(Builder &irb, StringRef name, Type *type)
{
	return cast<GlobalVariable>(
		irb.GetInsertBlock()->getModule()->getOrInsertGlobal(name, type));
}
} // namespace

CounterBlock::CounterBlock(Function &counting, GlobalVariable *module_descriptor)
    : function(counting), descriptor(module_descriptor)
{
	Builder irb(&function.getEntryBlock().front());

	variable = irb.CreateAlloca(irb.getPtrTy());
}

Value *CounterBlock::field(Builder &irb, size_t offset)
{
	return offset_by(irb, irb.CreateLoad(irb.getPtrTy(), variable), offset);
}

Value *CounterBlock::counter(Builder &irb, uint32_t index)
{
	return field(irb, sizeof(bbprof_sheet) + index * sizeof(uint64_t));
}

void CounterBlock::add(Builder &irb, uint32_t index, Value *place, Value *amount)
{
	Value *word = counter(irb, index);

	add_word(irb, place ? irb.CreateInBoundsGEP(irb.getInt64Ty(), word, place) : word, amount,
		 false);
}

void CounterBlock::add_running(Builder &irb, Value *bytes)
{
	add_word(irb, field(irb, offsetof(bbprof_sheet, bytes)), bytes, true);
}

Value *CounterBlock::place_of(Builder &irb, Value *pointer)
{
	Value *block = field(irb, 0);
	/* The pointer may be poison here, if this code was hoisted out of the loop that uses it. */
	Value *address = irb.CreateFreeze(irb.CreatePtrToInt(pointer, irb.getInt64Ty()));
	/* This is a placeholder, which lower_place() replaces. */
	auto *place = cast<Instruction>(irb.CreateFreeze(address));

	places.push_back({ place, address, block, 0 });
	return place;
}

void CounterBlock::call_clone(CallBase &call, uint32_t unseen_counter)
{
	Builder irb(&call);

	calls.push_back({ &call, nullptr, counter(irb, unseen_counter), 0 });
}

void CounterBlock::add_running_in_steps(CallBase &call, Value *bytes, uint64_t weight)
{
	Builder irb(&call);

	copies.push_back({ &call, bytes, field(irb, offsetof(bbprof_sheet, bytes)), weight });
}

/* Emits: variable = bbprof_rt_sheets[module.id] ?: bbprof_rt_sheet(&module). */
void CounterBlock::emit_lookup(Instruction *before)
{
	Builder irb(before);
	GlobalVariable *blocks = runtime_variable(irb, "bbprof_rt_sheets", irb.getPtrTy());

	blocks->setThreadLocalMode(GlobalValue::InitialExecTLSModel);

	Value *slot = irb.CreateInBoundsGEP(irb.getPtrTy(), irb.CreateLoad(irb.getPtrTy(), blocks),
					    load_word(irb, descriptor, offsetof(rt_module, id)));
	Value *block = irb.CreateLoad(irb.getPtrTy(), slot);

	irb.CreateStore(block, variable);
	irb.SetInsertPoint(branch_rarely(irb.CreateIsNull(block), before));
	irb.CreateStore(call_runtime(irb, "sheet", irb.getPtrTy(), { descriptor }), variable);
}

/* Replaces a placeholder with comparisons of the address with the counter block's ranges. */
void CounterBlock::lower_place(const Pending &place)
{
	Builder irb(place.instruction);
	auto within = [&](size_t range) {
		return is_within(irb, place.operand, place.address, range);
	};
	Instruction *not_heap = branch_rarely(irb.CreateNot(within(offsetof(bbprof_sheet, heap))),
					      place.instruction);

	/* Unlike selects, branches are predicted, so the counter need not wait for the pointer. */
	irb.SetInsertPoint(not_heap);

	Instruction *not_own_stack =
		branch_rarely(irb.CreateNot(within(offsetof(bbprof_sheet, stack))), not_heap);

	irb.SetInsertPoint(not_own_stack);

	Value *other = irb.CreateSelect(within(offsetof(bbprof_sheet, image)),
					irb.getInt64(BBPROF_STATIC), irb.getInt64(BBPROF_HEAP));

	other = irb.CreateSelect(within(offsetof(bbprof_sheet, main_stack)),
				 irb.getInt64(BBPROF_STACK), other);
	other = merge_rare(irb.getInt64(BBPROF_STACK), other, not_own_stack);
	place.instruction->replaceAllUsesWith(
		merge_rare(irb.getInt64(BBPROF_HEAP), other, not_heap));
	place.instruction->eraseFromParent();
}

/* Makes a call find its callee's clone in the cache, and ask the runtime after a miss. */
void CounterBlock::lower_call(const Pending &pending)
{
	auto &call = cast<CallBase>(*pending.instruction);
	Builder irb(&call);
	Value *plain = call.getCalledOperand();
	Value *cache = runtime_variable(irb, "bbprof_rt_twins",
					ArrayType::get(irb.getPtrTy(), RT_CACHED_CLONES));
	/* The freeze prevents folding into a constant expression that no relocation can express. */
	Value *address = irb.CreatePtrToInt(irb.CreateFreeze(plain), irb.getInt64Ty());
	Value *index = irb.CreateAnd(irb.CreateLShr(address, RT_CLONE_SHIFT), RT_CACHED_CLONES - 1);
	LoadInst *entry = irb.CreateAlignedLoad(
		irb.getPtrTy(), irb.CreateInBoundsGEP(irb.getPtrTy(), cache, index), Align(8));

	entry->setAtomic(AtomicOrdering::Monotonic);

	Value *clone =
		irb.CreateLoad(irb.getPtrTy(), offset_by(irb, entry, offsetof(rt_clone, counting)));
	Instruction *rare = branch_rarely(
		irb.CreateICmpNE(load_word(irb, entry, offsetof(rt_clone, plain)), address), &call);

	irb.SetInsertPoint(rare);
	call.setCalledOperand(merge_rare(
		clone, call_runtime(irb, "twin", irb.getPtrTy(), { plain, pending.address }),
		rare));
}

/* Hands a copy or fill to the runtime if it is longer than BBPROF_STEP_BYTES. */
void CounterBlock::lower_copy(const Pending &copy)
{
	auto &call = cast<CallBase>(*copy.instruction);
	Builder irb(&call);
	Instruction *in_steps = nullptr, *at_once = nullptr;

	SplitBlockAndInsertIfThenElse(
		irb.CreateICmpUGT(copy.operand, irb.getInt64(BBPROF_STEP_BYTES)), &call, &in_steps,
		&at_once, MDBuilder(call.getContext()).createBranchWeights(1, 2000));
	irb.SetInsertPoint(in_steps);
	call_runtime(irb, call.getArgOperand(1)->getType()->isPointerTy() ? "move" : "fill",
		     irb.getVoidTy(),
		     { call.getArgOperand(0), call.getArgOperand(1), copy.operand, copy.address,
		       irb.getInt64(copy.weight) });
	if (!call.getType()->isVoidTy())
		call.replaceAllUsesWith(call.getArgOperand(0));
	call.moveBefore(at_once);
	irb.SetInsertPoint(at_once);
	add_word(irb, copy.address, irb.CreateMul(copy.operand, irb.getInt64(copy.weight)), true);
}

std::vector<BasicBlock *> CounterBlock::plan_lookups(const ControlFlow &flow)
{
	BlockSet needing;
	SetVector<BasicBlock *> stale;
	std::vector<BasicBlock *> lookup_blocks;

	for (User *user : variable->users())
		needing.insert(cast<Instruction>(user)->getParent());
	for (auto [loop, entry] : flow.entries)
		needing.insert(entry->getParent());
	stale.insert(&function.getEntryBlock());
	for (BasicBlock &block : function) {
		if (flow.barriers.count(&block) || flow.plain.count(&block))
			stale.insert(succ_begin(&block), succ_end(&block));
	}
	for (size_t i = 0; i < stale.size(); i++) {
		if (needing.count(stale[i]))
			lookup_blocks.push_back(stale[i]);
		else
			stale.insert(succ_begin(stale[i]), succ_end(stale[i]));
	}
	return lookup_blocks;
}

void CounterBlock::lower(ArrayRef<BasicBlock *> lookup_blocks)
{
	for (BasicBlock *block : lookup_blocks)
		emit_lookup(first_insertion_point(*block));
	for (const Pending &place : places)
		lower_place(place);
	for (const Pending &call : calls)
		lower_call(call);
	for (const Pending &copy : copies)
		lower_copy(copy);

	DominatorTree dominators(function);

	PromoteMemToReg({ variable }, dominators);
}

} // namespace bbprof
