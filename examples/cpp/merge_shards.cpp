// Merges attention over two shards of the keys, from and into this program's own memory.
#include <npuref/runtime/ops.h>

#include <iostream>
#include <vector>

int main() {
  const std::vector<float> lse = {0, 0};
  const std::vector<float> go = {1, 2, 3, 6};
  std::vector<float> merged(2);
  const auto view = [](npuref::Shape shape, const float* data) {
    return npuref::Tensor::view(npuref::DType::Float32, std::move(shape), data);
  };

  try {
    npuref::attention_update({view({1}, &lse[0]), view({1}, &lse[1])},
                             {view({1, 2}, &go[0]), view({1, 2}, &go[2])}, {},
                             {.output = view({1, 2}, merged.data())});
  } catch (const npuref::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  std::cout << "merged " << merged[0] << ' ' << merged[1] << '\n';
}
