// Writes every target's seeds: make_corpus fuzz/corpus
#include <fmt/format.h>

#include "npuref/fuzz/targets.h"
#include "npuref/io/output_file.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: make_corpus DIR");
  for (const npuref::fuzz::Target& target : npuref::fuzz::all_targets()) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / target.name;
    npuref::io::make_directories(folder);
    for (int number = 0; const npuref::fuzz::Seed& seed : target.seeds()) {
      npuref::io::write_file(folder / fmt::format("seed-{:02}", number++),
                             std::string(seed.begin(), seed.end()));
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
