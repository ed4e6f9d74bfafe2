#include "lakefold/base/io/late_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "lakefold/base/error.h"

namespace lakefold {

void* FindInLibrary(const char* file, const char* symbol) {
  void* const library = dlopen(file, RTLD_LAZY);
  void* const address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address != nullptr) return address;
  throw Error(kUnsupported, fmt::format("a library that this needs cannot be loaded: {}", dlerror()))
      .Help("install lakefold again");
}

}  // namespace lakefold
