#pragma once

#include "weft/attention_backend.h"

namespace weft::attention {

/// Attention between only some pairs of blocks, on any device: each block of queries has its keys
/// gathered for the dense kernel. kept: bool [heads, query blocks, key blocks], for the whole
/// blocks at the start. The tokens after those meet all. It reads the blocks' counts back once.
Tensor gathered_attention(const AttentionBackend& dense, const AttentionInputs& inputs,
                          const Tensor& kept, int64_t query_block, int64_t key_block);

}  // namespace weft::attention
