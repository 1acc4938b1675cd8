/* Helpers that all parts of the pass use. */
#include "pass.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace bbprof
{
namespace
{
constexpr const char *runtime_prefix = "bbprof_rt_";

/* A plain message. clang reports such a plug-in's warnings under -Wbackend-plugin. */
class Diagnostic : public DiagnosticInfo
{
      public:
	Diagnostic(DiagnosticSeverity severity, std::string text)
	    : DiagnosticInfo(getNextAvailablePluginDiagnosticKind(), severity),
	      message(std::move(text))
	{
	}

	void print(DiagnosticPrinter &printer) const override
	{
		printer << message;
	}

      private:
	std::string message;
};
} // namespace

void diagnose(Module &module, DiagnosticSeverity severity, const Twine &message)
{
	module.getContext().diagnose(Diagnostic(severity, message.str()));
}

bool has_prefix(StringRef text, StringRef prefix)
{
	return text.consume_front(prefix);
}

CallInst *call_runtime(Builder &irb, StringRef name, Type *result, ArrayRef<Value *> arguments)
{
	Function *caller = irb.GetInsertBlock()->getParent();
	SmallVector<Value *> values;
	SmallVector<Type *> types;

	for (Value *value : arguments) {
		values.push_back(value->getType()->isIntegerTy() ?
					 irb.CreateZExt(value, irb.getInt64Ty()) :
					 value);
		types.push_back(values.back()->getType());
	}

	CallInst *call = irb.CreateCall(
		caller->getParent()->getOrInsertFunction((runtime_prefix + name).str(),
							 FunctionType::get(result, types, false)),
		values);

	call->setDoesNotThrow();
	return call;
}

StringRef runtime_name(const CallBase &call)
{
	StringRef name = call.getCalledFunction() ? call.getCalledFunction()->getName() : "";

	return name.consume_front(runtime_prefix) ? name : "";
}

Function *callee_of(const CallBase &call)
{
	Value *callee = call.getCalledOperand();

	for (GlobalAlias *alias; (alias = dyn_cast<GlobalAlias>(callee));) {
		if (alias->isInterposable())
			return nullptr;
		callee = alias->getAliasee();
	}
	return dyn_cast<Function>(callee);
}

std::string readable_name(StringRef symbol)
{
	return has_prefix(symbol, "_Z") ? demangle(symbol.str()) : symbol.ltrim('\1').str();
}

Instruction *first_insertion_point(BasicBlock &block)
{
	Instruction *first = &*block.getFirstInsertionPt();

	while (isa<AllocaInst>(first) && cast<AllocaInst>(first)->isStaticAlloca())
		first = first->getNextNode();
	return first;
}

Instruction *branch_rarely(Value *condition, Instruction *before)
{
	return SplitBlockAndInsertIfThen(
		condition, before, false,
		MDBuilder(before->getContext()).createBranchWeights(1, 2000));
}

Value *merge_rare(Value *usual, Value *rare, Instruction *rare_end)
{
	BasicBlock *path = rare_end->getParent();
	PHINode *merged =
		Builder(&rare_end->getSuccessor(0)->front()).CreatePHI(usual->getType(), 2);

	for (BasicBlock *before : predecessors(merged->getParent()))
		merged->addIncoming(before == path ? rare : usual, before);
	return merged;
}

} // namespace bbprof
