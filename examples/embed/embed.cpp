// Makes a picture of each prompt: embed JOB.toml PROMPT...
#include <fstream>
#include <iostream>

#include "weft/engine.h"

int main(int argc, char** argv) try {
  if (argc < 3) {
    throw weft::InputError("usage: embed JOB.toml PROMPT...");
  }
  weft::Engine engine({.job_file = argv[1]});
  engine.on_progress([](const weft::RequestProgress& progress) {
    std::cerr << progress.id << ": " << progress.step << "/" << progress.steps << "\r";
  });

  const std::vector<std::string> prompts(argv + 2, argv + argc);
  engine.add_request(prompts, {.keys = {{"seed", 7}}, .format = "png"});
  while (engine.has_unfinished()) {
    for (const weft::Result& result : engine.step()) {
      if (result.status != weft::Result::Status::completed) {
        throw std::runtime_error(result.error);
      }
      std::ofstream(result.id + ".png", std::ios::binary) << result.outputs.front().file;
      std::cout << result.id << ".png" << "\n";
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
