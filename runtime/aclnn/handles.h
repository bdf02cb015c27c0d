#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "npuref/runtime/aclnn/status.h"

// A program holds numbers in place of pointers. No number is used twice, so a destroyed, uninitialised or
// mistaken handle is recognised and never followed. Each type T says in T::kStale how its handles end.
namespace npuref::aclnn::handles {

inline std::atomic<std::uintptr_t> next_number = 1ULL << 56;  // above every address

template <class T>
struct Table {
  std::mutex mutex;
  std::unordered_map<const void*, std::shared_ptr<T>> objects;

  // Never destroyed, as a program's own statics may hold handles.
  static Table& instance() {
    static auto* const table = new Table;
    return *table;
  }
};

template <class Handle = void, class T>
Handle* add(std::shared_ptr<T> object) {
  auto* handle = reinterpret_cast<Handle*>(next_number.fetch_add(16));  // NOLINT(performance-no-int-to-ptr)
  Table<T>& table = Table<T>::instance();
  const std::lock_guard lock(table.mutex);
  table.objects.emplace(handle, std::move(object));
  return handle;
}

// `name` is the parameter that the handle was passed for.
template <class T>
std::shared_ptr<T> get(const void* handle, std::string_view name) {
  Table<T>& table = Table<T>::instance();
  const std::lock_guard lock(table.mutex);
  const auto found = table.objects.find(non_null(handle, name));
  if (found == table.objects.end()) throw Error(fmt::format("{} was never created, or {}", name, T::kStale));
  return found->second;
}

// Does nothing if the handle is gone already.
template <class T>
void forget(const void* handle) {
  Table<T>& table = Table<T>::instance();
  const std::lock_guard lock(table.mutex);
  table.objects.erase(handle);
}

template <class T>
std::shared_ptr<T> destroy(const void* handle, std::string_view name) {
  std::shared_ptr<T> object = get<T>(handle, name);
  forget<T>(handle);
  return object;
}

}  // namespace npuref::aclnn::handles
