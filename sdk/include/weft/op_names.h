#pragma once

#include <map>
#include <string>

#include "weft/ops.h"

namespace weft {

/// Takes only a member that Ops itself declares.
template <class Member>
void inherited_from_ops(Member Ops::*);

/// Every op by name, and whether T overrides it.
template <class T>
std::map<std::string, bool> ops_overridden_by() {
  // clang-format off
  return {
      {"matrix", !requires { inherited_from_ops(&T::matrix); }},
      {"quantized_matrix", !requires { inherited_from_ops(&T::quantized_matrix); }},
      {"quantize", !requires { inherited_from_ops(&T::quantize); }},
      {"upload", !requires { inherited_from_ops(&T::upload); }},
      {"fetch", !requires { inherited_from_ops(&T::fetch); }},
      {"unpack", !requires { inherited_from_ops(&T::unpack); }},
      {"convolution", !requires { inherited_from_ops(&T::convolution); }},
      {"layer_norm", !requires { inherited_from_ops(&T::layer_norm); }},
      {"rms_norm", !requires { inherited_from_ops(&T::rms_norm); }},
      {"rms_affine", !requires { inherited_from_ops(&T::rms_affine); }},
      {"norm_modulate", !requires { inherited_from_ops(&T::norm_modulate); }},
      {"gated_add", !requires { inherited_from_ops(&T::gated_add); }},
      {"activate", !requires { inherited_from_ops(&T::activate); }},
      {"qk_norm_rope", !requires { inherited_from_ops(&T::qk_norm_rope); }},
      {"rotate_halves", !requires { inherited_from_ops(&T::rotate_halves); }},
      {"sum_squares", !requires { inherited_from_ops(&T::sum_squares); }},
      {"scale_and_rotate", !requires { inherited_from_ops(&T::scale_and_rotate); }},
      {"channel_moments", !requires { inherited_from_ops(&T::channel_moments); }},
      {"scale_channels", !requires { inherited_from_ops(&T::scale_channels); }},
      {"convolve", !requires { inherited_from_ops(&T::convolve); }},
  };
  // clang-format on
}

}  // namespace weft
