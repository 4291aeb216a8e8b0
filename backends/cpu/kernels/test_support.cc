#include "xla_like/backends/cpu/kernels/test_support.h"

#include <algorithm>
#include <cmath>

#include "xla_like/backends/cpu/kernels/cpu_device.h"
#include "xla_like/backends/cpu/kernels/ops/interpreter.h"
#include "xla_like/hlo/test_support.h"

namespace xla_like::kernels {
namespace {

using Bytes = std::vector<std::byte>;

class InPlaceChecker : public Kernel {
 public:
  InPlaceChecker(const HloInstruction& instruction, std::unique_ptr<Kernel> kernel)
      : instruction_(instruction), kernel_(std::move(kernel)) {}

  int64_t scratch_bytes() const override { return kernel_->scratch_bytes(); }

  void Run(const KernelArguments& arguments) const override {
    kernel_->Run(arguments);
    const std::vector<Shape> leaves = instruction_.shape().Leaves();
    for (int operand = 0; operand < instruction_.operand_count(); ++operand) {
      for (int result = 0; result < leaves.size(); ++result) {
        const bool fits =
            leaves[result].byte_size() == instruction_.operand(operand)->shape().byte_size();
        if (fits && kernel_->MayOverwrite(operand, result))
          Check(arguments, leaves, operand, result);
      }
    }
  }

 private:
  void Check(const KernelArguments& arguments, const std::vector<Shape>& leaves, int operand,
             int result) const {
    std::vector<Bytes> buffers;
    std::vector<std::byte*> results;
    results.reserve(leaves.size());
    for (const Shape& leaf : leaves)
      results.push_back(buffers.emplace_back(leaf.byte_size()).data());
    std::vector operands(arguments.operands, arguments.operands + instruction_.operand_count());
    std::copy_n(operands[operand], buffers[result].size(), results[result]);
    operands[operand] = results[result];
    kernel_->Run({operands.data(), results.data(), arguments.scratch, arguments.workers});
    for (size_t i = 0; i < leaves.size(); ++i) {
      EXPECT_TRUE(std::equal(buffers[i].begin(), buffers[i].end(), arguments.results[i]))
          << instruction_.name() << " with operand " << operand << " as result " << result;
    }
  }

  const HloInstruction& instruction_;
  std::unique_ptr<Kernel> kernel_;
};

class CheckingDevice : public Device {
 public:
  absl::Status PrepareModule(HloModule& module) const override {
    return cpu_->PrepareModule(module);
  }
  KernelOr CompileKernel(const HloInstruction& instruction) const override {
    XL_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, cpu_->CompileKernel(instruction));
    return std::make_unique<InPlaceChecker>(instruction, std::move(kernel));
  }
  absl::StatusOr<Reduction::Function> CompileReducer(const HloComputation& reducer) const override {
    return cpu_->CompileReducer(reducer);
  }
  std::shared_ptr<Workers> CreateWorkers(int threads) const override {
    return cpu_->CreateWorkers(threads);
  }

 private:
  std::unique_ptr<Device> cpu_ = CreateCpuDevice();
};

void ExpectSame(const Literal& got, const Literal& want) {
  ASSERT_EQ(got.shape().ToString(), want.shape().ToString());
  const int64_t width = ByteWidth(want.shape().type());
  for (int64_t i = 0; i < want.shape().element_count(); ++i) {
    if (got.bytes().subspan(i * width, width) == want.bytes().subspan(i * width, width)) continue;
    if (std::isnan(got.GetDouble(i)) && std::isnan(want.GetDouble(i))) continue;
    FAIL() << "element " << i << " is " << got.GetDouble(i) << ", not " << want.GetDouble(i)
           << (want.bytes().size() < 256 ? ", in " + PrintLiteral(got) : "");
  }
}

std::vector<Literal> ParseLiterals(const std::vector<std::string>& texts) {
  std::vector<Literal> literals;
  literals.reserve(texts.size());
  for (const std::string& text : texts) literals.push_back(ParseLiteral(text).value());
  return literals;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HloModule>> LoadModule(absl::string_view text, bool prepare) {
  XL_ASSIGN_OR_RETURN(auto module, ParseAndVerify(absl::StrCat("HloModule test\n", text)));
  if (!prepare) return module;
  XL_RETURN_IF_ERROR(CreateCpuDevice()->PrepareModule(*module));
  XL_RETURN_IF_ERROR(VerifyModule(*module, {}));
  return module;
}

absl::StatusOr<std::vector<Literal>> Evaluate(const HloModule& module,
                                              const std::vector<Literal>& arguments) {
  const CheckingDevice device;
  static const std::shared_ptr<Workers> workers = device.CreateWorkers(3);
  XL_ASSIGN_OR_RETURN(const auto kernel, CompileComputation(*module.entry(), device));
  std::vector<const std::byte*> operands;
  operands.reserve(arguments.size());
  for (const Literal& argument : arguments) operands.push_back(argument.bytes().data());
  std::vector<Literal> results;
  std::vector<std::byte*> targets;
  for (const Shape& leaf : module.entry()->root()->shape().Leaves()) {
    targets.push_back(results.emplace_back(leaf).mutable_bytes().data());
  }
  Bytes scratch(kernel->scratch_bytes() + 1, std::byte{0x5a});
  kernel->Run({operands.data(), targets.data(), scratch.data(), workers.get()});
  return results;
}

void ExpectResults(absl::string_view text, const std::vector<Literal>& arguments,
                   const std::vector<Literal>& expected) {
  for (const bool prepare : {false, true}) {
    SCOPED_TRACE(absl::StrCat(prepare ? "prepared:\n" : "as written:\n", text));
    XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(text, prepare));
    XL_ASSERT_OK_AND_ASSIGN(const std::vector<Literal> results, Evaluate(*module, arguments));
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      SCOPED_TRACE(absl::StrCat("result ", i));
      ExpectSame(results[i], expected[i]);
    }
  }
}

void ExpectOp(absl::string_view instruction, const std::vector<std::string>& operands,
              const std::vector<std::string>& expected, absl::string_view called) {
  const std::vector<Literal> arguments = ParseLiterals(operands);
  std::string text = absl::StrCat(called, "\nENTRY main {\n");
  for (int i = 0; i < arguments.size(); ++i) {
    absl::StrAppend(&text, std::string(1, static_cast<char>('a' + i)), " = ",
                    arguments[i].shape().ToString(), " parameter(", i, ")\n");
  }
  ExpectResults(absl::StrCat(text, "ROOT result = ", instruction, "\n}"), arguments,
                ParseLiterals(expected));
}

Literal RandomLiteral(const Shape& shape, std::mt19937& random) {
  Literal literal(shape);
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    literal.SetInteger(i, static_cast<int64_t>(random() % 9) - 4);
  }
  return literal;
}

bool NextIndex(Dims& index, DimSpan dims) {
  for (size_t i = dims.size(); i-- > 0; index[i] = 0) {
    if (++index[i] < dims[i]) return true;
  }
  return false;
}

int64_t PositionOf(DimSpan index, DimSpan dims) {
  int64_t position = 0;
  for (size_t i = 0; i < dims.size(); ++i) position = position * dims[i] + index[i];
  return position;
}

std::string KernelsAfterPreparing(absl::string_view text) {
  const auto module = LoadModule(text, true);
  if (!module.ok()) return module.status().ToString();
  std::string names;
  for (const HloInstruction* instruction : (*module)->entry()->instructions()) {
    const HloOpcode opcode = instruction->opcode();
    if (ClassOf(opcode) == OpcodeClass::kStructural || opcode == HloOpcode::kReshape) continue;
    absl::StrAppend(&names, names.empty() ? "" : " ", HloOpcodeName(opcode));
  }
  return names;
}

}  // namespace xla_like::kernels
