#pragma once

#include <memory>
#include <string>

#include "lakefold/base/io/context.h"
#include "lakefold/cli/arguments.h"
#include "lakefold/external/external_catalogs.h"

namespace lakefold::cli {

// Sets up the threads, memory and storage that a command works with.
class Machine {
 public:
  Machine(Storage& local, const Arguments& arguments, const std::string& warehouse);
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  const Context& context() const { return context_; }
  ExternalCatalogs& catalogs() { return catalogs_; }

 private:
  const bool is_remote_;  // If the warehouse is remote, spill files go to a temporary folder.
  ExternalCatalogs catalogs_;
  std::unique_ptr<Storage> objects_;
  std::unique_ptr<Storage> storage_;
  Context context_;
};

}  // namespace lakefold::cli
