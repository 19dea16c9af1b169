// Makes a png, an mp4 or another file of each prompt: embed JOB.toml FORMAT PROMPT...
#include <fstream>
#include <iostream>

#include "weft/engine.h"

int main(int argc, char** argv) try {
  if (argc < 4) {
    throw weft::InputError("usage: embed JOB.toml FORMAT PROMPT...");
  }
  weft::Engine engine({.job_file = argv[1]});
  engine.on_progress([](const weft::RequestProgress& progress) {
    std::cerr << progress.id << ": " << progress.step << "/" << progress.steps << "\r";
  });

  const std::string format = argv[2];
  const std::vector<std::string> prompts(argv + 3, argv + argc);
  engine.add_request(prompts, {.keys = {{"seed", 7}}, .format = format});
  while (engine.has_unfinished()) {
    for (const weft::Result& result : engine.step()) {
      if (result.status != weft::Result::Status::completed) {
        throw std::runtime_error(result.error);
      }
      const std::string name = result.id + "." + format;
      std::ofstream(name, std::ios::binary) << result.outputs.front().file;
      std::cout << name << "\n" << std::flush;
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
