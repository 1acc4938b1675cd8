/* Works out what one instruction reads, writes and computes. */
#include "pass.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

namespace bbprof
{
namespace
{
uint32_t lanes_of(Type *type)
{
	auto *vector = dyn_cast<VectorType>(type);

	return vector ? vector->getElementCount().getKnownMinValue() : 1;
}

TypeSize size_of(const Instruction &instruction, Type *type)
{
	return instruction.getModule()->getDataLayout().getTypeStoreSize(type);
}

void add_access(Traffic &traffic, Instruction &instruction, Value *pointer, bool written,
		uint64_t bytes, Value *times = nullptr)
{
	traffic.mix[written ? BBPROF_MIX_STORES : BBPROF_MIX_LOADS]++;
	traffic.accesses.push_back({ &instruction, pointer, written ? BBPROF_WRITTEN : BBPROF_READ,
				     bytes, times, &instruction });
}

/* Adds an access of one whole value of @type, which may be a scalable vector. */
void add_whole(Traffic &traffic, Instruction &instruction, Value *pointer, bool written, Type *type)
{
	TypeSize size = size_of(instruction, type);
	Builder irb(&instruction);

	add_access(traffic, instruction, pointer, written, size.getKnownMinValue(),
		   size.isScalable() ? irb.CreateVScale(irb.getInt64(1)) : nullptr);
}

/*
 * Emits a count of the active lanes among the first @max_lanes of @mask. x86 intrinsics use the
 * sign bit of each element as its mask bit.
 */
Value *active_lanes(Builder &irb, Value *mask, uint32_t max_lanes)
{
	auto *type = cast<VectorType>(mask->getType());

	if (!type->getElementType()->isIntegerTy(1)) {
		mask = irb.CreateBitCast(mask, VectorType::getInteger(type));
		mask = irb.CreateICmpSLT(mask, Constant::getNullValue(mask->getType()));
	}
	if (isa<ScalableVectorType>(type))
		return irb.CreateAddReduce(irb.CreateZExt(
			mask, VectorType::get(irb.getInt64Ty(), type->getElementCount())));
	mask = irb.CreateBitCast(mask, irb.getIntNTy(lanes_of(type)));
	mask = irb.CreateTrunc(mask, irb.getIntNTy(std::min(max_lanes, lanes_of(type))));
	return irb.CreateZExtOrTrunc(irb.CreateUnaryIntrinsic(Intrinsic::ctpop, mask),
				     irb.getInt64Ty());
}

/* Returns one pointer that represents all lanes of a gather or scatter, to classify its place. */
Value *scalar_pointer(Builder &irb, Value *pointer)
{
	while (pointer->getType()->isVectorTy()) {
		if (auto *step = dyn_cast<GEPOperator>(pointer))
			pointer = step->getPointerOperand();
		else if (Value *same = getSplatValue(pointer))
			pointer = same;
		else
			pointer = irb.CreateFreeze(irb.CreateExtractElement(pointer, uint64_t(0)));
	}
	return pointer;
}

/*
 * The operand numbers of a masked intrinsic. data is -1 for a load, whose data is its result, and
 * index is -1 if there is no vector of indexes.
 */
struct MaskedForm {
	const char *prefix;
	int pointer, mask, data, index;
};

constexpr MaskedForm masked_forms[] = {
	{ "masked.load.", 0, 2, -1, -1 },	   { "masked.gather.", 0, 2, -1, -1 },
	{ "masked.expandload.", 0, 1, -1, -1 },	   { "masked.store.", 1, 3, 0, -1 },
	{ "masked.scatter.", 1, 3, 0, -1 },	   { "masked.compressstore.", 1, 2, 0, -1 },
	{ "x86.avx.maskload.", 0, 1, -1, -1 },	   { "x86.avx2.maskload.", 0, 1, -1, -1 },
	{ "x86.avx.maskstore.", 0, 1, 2, -1 },	   { "x86.avx2.maskstore.", 0, 1, 2, -1 },
	{ "x86.sse2.maskmov.dqu", 2, 1, 0, -1 },   { "x86.avx2.gather.", 1, 3, -1, 2 },
	{ "x86.avx512.mask.gather", 1, 3, -1, 2 }, { "x86.avx512.mask.scatter", 0, 1, 3, 2 },
};

void add_masked(Traffic &traffic, CallBase &call, const MaskedForm &form)
{
	Type *data = form.data < 0 ? call.getType() : call.getArgOperand(form.data)->getType();
	Value *mask = call.getArgOperand(form.mask);
	uint32_t lanes = lanes_of(data);
	uint64_t element = size_of(call, data->getScalarType()).getKnownMinValue();
	Builder irb(&call);
	Value *pointer = scalar_pointer(irb, call.getArgOperand(form.pointer));

	if (form.index >= 0)
		lanes = std::min(lanes, lanes_of(call.getArgOperand(form.index)->getType()));
	if (isa<Constant>(mask) && cast<Constant>(mask)->isAllOnesValue() &&
	    isa<FixedVectorType>(data))
		add_access(traffic, call, pointer, form.data >= 0, element * lanes);
	else
		add_access(traffic, call, pointer, form.data >= 0, element,
			   active_lanes(irb, mask, lanes));
}

/* Adds a NEON structure load or store (ld2, st4 and so on), whose last operand is the pointer. */
void add_interleaved(Traffic &traffic, CallBase &call, StringRef name)
{
	bool written = has_prefix(name, "st");
	Type *vector = written ? call.getArgOperand(0)->getType() :
				 call.getType()->getStructElementType(0);
	uint64_t count = written ? count_if(call.args(),
					    [](Use &use) { return use->getType()->isVectorTy(); }) :
				   call.getType()->getStructNumElements();
	bool one_lane = name.contains("lane.") || name.contains("r.");

	add_access(traffic, call, call.getArgOperand(call.arg_size() - 1), written,
		   count * size_of(call, one_lane ? vector->getScalarType() : vector)
				   .getKnownMinValue());
}

void add_arithmetic(Traffic &traffic, Type *type, uint32_t operations)
{
	traffic.mix[type->isFPOrFPVectorTy() ? BBPROF_MIX_FLOAT : BBPROF_MIX_INTEGER] +=
		operations * lanes_of(type);
}

void describe_intrinsic(IntrinsicInst &call, Traffic &traffic)
{
	StringRef name = call.getCalledFunction()->getName().drop_front(strlen("llvm."));
	auto is_pointer = [](Use &use) { return use->getType()->isPtrOrPtrVectorTy(); };

	for (const MaskedForm &form : masked_forms) {
		if (has_prefix(name, form.prefix))
			return add_masked(traffic, call, form);
	}
	if (has_prefix(name, "aarch64.neon.ld") || has_prefix(name, "aarch64.neon.st"))
		return add_interleaved(traffic, call, name.drop_front(strlen("aarch64.neon.")));
	if (name == "x86.sse3.ldu.dq" || name == "x86.avx.ldu.dq.256" ||
	    has_prefix(name, "ppc.vsx.lxvw4x") || has_prefix(name, "ppc.vsx.lxvd2x") ||
	    has_prefix(name, "ppc.altivec.lvx"))
		return add_whole(traffic, call, call.getArgOperand(0), false, call.getType());
	if (has_prefix(name, "ppc.vsx.stxvw4x") || has_prefix(name, "ppc.vsx.stxvd2x") ||
	    has_prefix(name, "ppc.altivec.stvx"))
		return add_whole(traffic, call, call.getArgOperand(1), true,
				 call.getArgOperand(0)->getType());
	if (has_prefix(name, "load.relative"))
		return add_access(traffic, call, call.getArgOperand(0), false, 4);

	if (call.doesNotAccessMemory() && call.arg_size() && !call.getType()->isVoidTy())
		add_arithmetic(traffic, call.getArgOperand(0)->getType(),
			       has_prefix(name, "fmuladd.") || has_prefix(name, "fma.") ? 2 : 1);
	else if ((call.getCalledFunction()->isTargetIntrinsic() || has_prefix(name, "vp.") ||
		  has_prefix(name, "experimental.vp.")) &&
		 any_of(call.args(), is_pointer))
		traffic.unseen.push_back(call.getCalledFunction()->getName().str());
}

/*
 * Adds the reads that copy by-value arguments onto the stack, and lists inline assembly that takes
 * a pointer as unseen.
 */
void describe_arguments(CallBase &call, Traffic &traffic)
{
	for (unsigned int i = 0; i < call.arg_size(); i++) {
		if (call.isByValArgument(i))
			add_whole(traffic, call, call.getArgOperand(i), false,
				  call.getParamByValType(i));
	}
	if (call.isInlineAsm() &&
	    !cast<InlineAsm>(call.getCalledOperand())->getAsmString().empty() &&
	    any_of(call.args(), [](Use &use) { return use->getType()->isPointerTy(); }))
		traffic.unseen.emplace_back("(inline assembly)");
}

/* Returns whether @instruction is unlikely to need a machine instruction of its own. */
bool is_free(const Instruction &instruction)
{
	const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
	const auto *branch = dyn_cast<BranchInst>(&instruction);

	return isa<PHINode, AllocaInst, GetElementPtrInst, BitCastInst, PtrToIntInst, IntToPtrInst,
		   TruncInst, ZExtInst, FreezeInst, ExtractValueInst, InsertValueInst, ReturnInst,
		   UnreachableInst, LandingPadInst>(instruction) ||
	       (intrinsic && intrinsic->isAssumeLikeIntrinsic()) ||
	       (branch && branch->isUnconditional());
}

bool is_vector_load(const Instruction &instruction)
{
	const auto *load = dyn_cast<LoadInst>(&instruction);

	return load && load->isSimple() && load->getType()->isVectorTy();
}
} // namespace

SmallPtrSet<Instruction *, 8> find_repeated_loads(Function &function, TargetLibraryInfo &library)
{
	SmallPtrSet<Instruction *, 8> repeated;

	if (none_of(instructions(function), is_vector_load))
		return repeated;

	AssumptionCache assumptions(function);
	DominatorTree dominators(function);
	LoopInfo loops(dominators);
	ScalarEvolution evolution(function, library, assumptions, dominators, loops);

	for (BasicBlock &block : function) {
		DenseSet<std::pair<const SCEV *, Type *>> loaded;

		for (Instruction &instruction : block) {
			if (instruction.mayWriteToMemory())
				loaded.clear();
			else if (is_vector_load(instruction) &&
				 !loaded.insert({ evolution.getSCEV(instruction.getOperand(0)),
						  instruction.getType() })
					  .second)
				repeated.insert(&instruction);
		}
	}
	return repeated;
}

void describe_instruction(Instruction &instruction, Traffic &traffic)
{
	if (is_free(instruction))
		return;
	traffic.mix[BBPROF_MIX_INSTRUCTIONS]++;
	if (auto *load = dyn_cast<LoadInst>(&instruction)) {
		add_whole(traffic, *load, load->getPointerOperand(), false, load->getType());
	} else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
		add_whole(traffic, *store, store->getPointerOperand(), true,
			  store->getValueOperand()->getType());
	} else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
		for (bool written : { false, true })
			add_whole(traffic, instruction, instruction.getOperand(0), written,
				  instruction.getOperand(1)->getType());
	} else if (auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
		describe_intrinsic(*intrinsic, traffic);
	} else if (auto *call = dyn_cast<CallBase>(&instruction)) {
		traffic.mix[BBPROF_MIX_BRANCHES] += !call->isInlineAsm();
		describe_arguments(*call, traffic);
	} else if (isa<BinaryOperator, UnaryOperator, CmpInst>(instruction)) {
		add_arithmetic(traffic, instruction.getOperand(0)->getType(), 1);
	} else if (instruction.isTerminator()) {
		traffic.mix[BBPROF_MIX_BRANCHES]++;
	}
}

} // namespace bbprof
