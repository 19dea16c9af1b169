#include "framework/planning/meta_kernels.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include <mutex>

#include "weft/tensor.h"

namespace weft {
namespace {

constexpr const char* kReadsAValue =
    "aten::_local_scalar_dense";  // a zero would mislead its caller

c10::IValue on_host(const c10::IValue& value) {
  if (value.isTensorList()) {
    std::vector<Tensor> tensors = value.toTensorVector();
    std::ranges::transform(tensors, tensors.begin(),
                           [](const Tensor& x) { return on_host(x).toTensor(); });
    return tensors;
  }
  if (value.isDevice()) {
    return at::Device(at::kCPU);
  }
  if (!value.isTensor() || !value.toTensor().defined() || !value.toTensor().is_meta()) {
    return value;
  }
  return at::zeros(value.toTensor().sizes(), value.toTensor().scalar_type());
}

void run_on_zeros(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const std::vector<c10::IValue> given = torch::jit::pop(*stack, schema.arguments().size());
  torch::jit::Stack host(given.size());
  std::ranges::transform(given, host.begin(), on_host);
  const torch::jit::Stack stand_ins = host;
  op.callBoxed(host);
  for (const c10::IValue& result : host) {
    if (!result.isTensor() || !result.toTensor().defined()) {
      stack->push_back(result);
      continue;
    }
    const Tensor& x = result.toTensor();
    const auto written =
        std::ranges::find_if(stand_ins, [&](const c10::IValue& each) { return each.is(result); });
    stack->emplace_back(written != stand_ins.end()
                            ? given[written - stand_ins.begin()].toTensor().resize_(x.sizes())
                            : at::empty(x.sizes(), x.options().device(at::kMeta)));
  }
}

/// Zeros for an embedding's whole table would take gigabytes.
Tensor index_select(const Tensor& x, int64_t axis, const Tensor& index) {
  std::vector<int64_t> shape = x.sizes().vec();
  shape.at(at::maybe_wrap_dim(axis, x.dim())) = index.numel();
  return at::empty(shape, x.options());
}

bool lacks_meta_kernel(const c10::OperatorHandle& op) {
  using enum c10::DispatchKey;
  return op.hasKernelForDispatchKey(CPU) &&
         std::ranges::none_of(
             std::array{Meta, CompositeImplicitAutograd, CompositeExplicitAutograd,
                        CompositeExplicitAutogradNonFunctional},
             [&](c10::DispatchKey key) { return op.hasKernelForDispatchKey(key); });
}

}  // namespace

void complete_meta_kernels() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Never destroyed, because that would take the registrations back.
    static auto* library = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::Meta,
                                              __FILE__, __LINE__);
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
      const auto op = dispatcher.findSchema(name);
      if (!name.name.starts_with("aten::") || name.name == kReadsAValue || !op ||
          !lacks_meta_kernel(*op)) {
        continue;
      }
      const std::string full_name = c10::toString(name);
      if (full_name == "aten::index_select") {
        library->impl(full_name.c_str(), index_select);
      } else {
        library->impl(full_name.c_str(),
                      torch::CppFunction::makeFromBoxedFunction<&run_on_zeros>());
      }
    }
  });
}

}  // namespace weft
