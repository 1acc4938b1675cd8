/* Gives a clone its own tables of labels, so that its computed gotos stay inside the clone. */
#include "pass.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

namespace bbprof
{
namespace
{
/* Returns the constant global that @value is loaded from, or NULL. */
GlobalVariable *table_of(Value *value)
{
	auto *load = dyn_cast<LoadInst>(value);
	auto *table =
		load ? dyn_cast<GlobalVariable>(getUnderlyingObject(load->getPointerOperand())) :
		       nullptr;

	return table && table->isConstant() && table->hasDefinitiveInitializer() ? table : nullptr;
}
} // namespace

bool find_label_tables(Function &function, SetVector<GlobalVariable *> &tables)
{
	SetVector<Value *> targets;

	for (BasicBlock &block : function) {
		if (auto *jump = dyn_cast<IndirectBrInst>(block.getTerminator()))
			targets.insert(jump->getAddress());
	}
	for (size_t i = 0; i < targets.size(); i++) {
		Value *target = targets[i];

		if (auto *merged = dyn_cast<PHINode>(target))
			targets.insert(merged->op_begin(), merged->op_end());
		else if (auto *choice = dyn_cast<SelectInst>(target))
			targets.insert(choice->op_begin() + 1, choice->op_end());
		else if (GlobalVariable *table = table_of(target))
			tables.insert(table);
		else if (!isa<BlockAddress, UndefValue>(target))
			return false;
	}
	return true;
}

void copy_label_tables(Function &function, Function &clone, ValueToValueMapTy &map)
{
	SetVector<GlobalVariable *> tables;
	ValueToValueMapTy copies;

	find_label_tables(function, tables);
	for (GlobalVariable *table : tables) {
		auto *copy =
			new GlobalVariable(*clone.getParent(), table->getValueType(), true,
					   GlobalValue::PrivateLinkage,
					   MapValue(table->getInitializer(), map), "bbprof.labels");

		copy->setAlignment(table->getAlign());
		copy->setComdat(clone.getComdat());
		copies[table] = copy;
	}
	if (tables.empty())
		return;
	for (Instruction &instruction : instructions(clone)) {
		for (Use &use : instruction.operands()) {
			if (isa<GlobalVariable, ConstantExpr>(use))
				use = MapValue(use, copies);
		}
	}
}

} // namespace bbprof
