// The lists that registrations and definitions are recorded in.
#pragma once

#include "host.h"

namespace npuref::cann {

// Users' files register from static initializers, so these lists are made on first use. They are never
// destroyed, and hold what builders point to.
template <typename T>
std::vector<T>& all() {
  static auto* list = new std::vector<T>;
  return *list;
}

template <typename T, typename... Args>
T& keep(Args&&... args) {
  return *all<T*>().emplace_back(new T(std::forward<Args>(args)...));
}

template <typename T>
T& at(Entry<T> entry) {
  return (*entry.list)[entry.index];
}

// Declaring a name again changes the first declaration.
template <typename T>
Entry<T> named(std::vector<T>& list, const char* name) {
  size_t index = 0;
  while (index < list.size() && list[index].name != name) ++index;
  if (index == list.size()) list.emplace_back().name = name;
  return {&list, index};
}

}  // namespace npuref::cann
