// Prints the operations a second that all threads reach in a loop of nothing but the instruction
// that multiplies a number format: `weft_peak bfloat16`. x86-64 only.
#include <omp.h>

#include <chrono>
#include <iostream>
#include <string>

namespace {

constexpr int kChains = 12;  // enough to hide the instruction's latency
constexpr long kTurns = 50'000'000;

#define WEFT_LOOP(instruction, kind)                                                      \
  [] {                                                                                    \
    asm volatile("vzeroall");                                                             \
    for (long turn = 0; turn < kTurns; ++turn) {                                          \
      asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction " %" kind "15,%" kind \
                   "15,%" kind "\\n\n.endr");                                             \
    }                                                                                     \
  }

double rate_of(void (*loop)(), int operations_each) {
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
#pragma omp parallel
    loop();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(
        best, 1.0 * kTurns * kChains * operations_each * omp_get_max_threads() / taken.count());
  }
  return best;
}

double peak_of(const std::string& format) {
  if (format == "bfloat16" && __builtin_cpu_supports("avx512bf16")) {
    return rate_of(WEFT_LOOP("vdpbf16ps", "zmm"), 64);
  }
  return __builtin_cpu_supports("avx512f") ? rate_of(WEFT_LOOP("vfmadd231ps", "zmm"), 32)
                                           : rate_of(WEFT_LOOP("vfmadd231ps", "ymm"), 16);
}

}  // namespace

int main(int argc, char** argv) { std::cout << peak_of(argc > 1 ? argv[1] : "float32") << "\n"; }
