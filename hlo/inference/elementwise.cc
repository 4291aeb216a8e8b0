#include "xla_like/hlo/inference/rules.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// Sets of element classes.
constexpr unsigned Bit(ElementClass element_class) { return 1U << static_cast<int>(element_class); }
constexpr unsigned kPreds = Bit(ElementClass::kPred);
constexpr unsigned kIntegers = Bit(ElementClass::kSigned) | Bit(ElementClass::kUnsigned);
constexpr unsigned kFloats = Bit(ElementClass::kFloat);
constexpr unsigned kComplexes = Bit(ElementClass::kComplex);

struct Domain {
  unsigned classes;
  const char* description;
};

Domain DomainOf(const HloOp& op) {
  constexpr Domain kAny = {~0U, "any"};
  constexpr Domain kOrdered = {~kComplexes, "ordered (not complex)"};
  switch (op.opcode) {
    // clang-format off
    case kAdd: case kMultiply: case kConvert: case kSelect:
      return kAny;
    case kCompare:
      return op.attributes.As<Comparison>().direction <= ComparisonDirection::kNe ? kAny : kOrdered;
    case kMaximum: case kMinimum: case kClamp:
      return kOrdered;
    case kSubtract: case kDivide: case kPower: case kNegate:
      return {~kPreds, "numeric"};
    case kRemainder:
      return {kIntegers | kFloats, "integer or floating-point"};
    case kAbs: case kSign:
      return {Bit(ElementClass::kSigned) | kFloats | kComplexes, "signed"};
    case kAnd: case kOr: case kXor: case kNot:
      return {kPreds | kIntegers, "pred or integer"};
    case kShiftLeft: case kShiftRightArithmetic: case kShiftRightLogical: case kClz:
    case kPopulationCount: case kMulhi:
      return {kIntegers, "integer"};
    case kCeil: case kFloor: case kRoundNearestAfz: case kRoundNearestEven: case kErf:
    case kIsFinite: case kReducePrecision: case kComplex: case kFma:
      return {kFloats, "floating-point"};
    // clang-format on
    default:
      return {kFloats | kComplexes, "floating-point or complex"};
  }
}

absl::Status CheckOperands(const HloOp& op, const Shape& value) {
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const Shape& shape = OperandShape(op, i);
    if (op.opcode == kSelect && i == 0) {
      XL_REQUIRE(
          shape.type() == ElementType::kPred && (shape.is_scalar() || shape.dims() == value.dims()),
          "a predicate of type pred for ", value, ", found ", shape);
    } else {
      XL_REQUIRE(shape == value || (op.opcode == kClamp && shape == Shape::Scalar(value.type())),
                 "operands of one shape, found ", value, " and ", shape);
    }
  }
  const Domain domain = DomainOf(op);
  XL_REQUIRE((domain.classes & Bit(ClassOf(value.type()))) != 0, domain.description,
             " operands, found ", value);
  return absl::OkStatus();
}

}  // namespace

ShapeOr InferElementwise(const HloOp& op) {
  const Shape& value = OperandShape(op, op.operands.size() == 3 ? 1 : 0);
  XL_RETURN_IF_ERROR(CheckOperands(op, value));
  switch (op.opcode) {
    case kCompare:
    case kIsFinite:
      return value.WithType(ElementType::kPred);
    case kAbs:
    case kReal:
    case kImag:
      return value.WithType(RealType(value.type()));
    case kConvert:
      XL_REQUIRE(op.shape.is_array(), "an array as the result, found ", op.shape);
      return value.WithType(op.shape.type());
    case kComplex:
      XL_REQUIRE(!IsNarrowFloat(value.type()), "parts of type f32 or f64, found ", value);
      return value.WithType(value.type() == ElementType::kF32 ? ElementType::kC64
                                                              : ElementType::kC128);
    case kReducePrecision: {
      const auto& bits = op.attributes.As<ReducePrecision>();
      XL_REQUIRE(bits.exponent_bits >= 1 && bits.mantissa_bits >= 0,
                 "exponent_bits of at least 1 and mantissa_bits of at least 0, found ",
                 bits.exponent_bits, " and ", bits.mantissa_bits);
      return value;
    }
    default:
      return value;
  }
}

}  // namespace xla_like
