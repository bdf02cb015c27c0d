#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "npuref/bench/workloads.h"

namespace npuref::bench {

struct NamedWorkload {
  std::string name;
  Workload workload;
};

// Each operator's main path, at sizes well beyond the caches.
std::vector<Workload> prefill_workloads();

// The same for 1 to 32 tokens; for NsaCompress, that many new windows.
std::vector<Workload> decode_workloads(std::int64_t tokens);

// The other dtypes, modes, axes and shapes, as large as prefill.
std::vector<NamedWorkload> variant_workloads();

// One large call for each operator, with every size and option drawn within the device's limits.
std::vector<Workload> random_workloads(std::uint64_t seed);

}  // namespace npuref::bench
