#include "lakefold/base/error.h"

#include <arrow/util/io_util.h>
#include <fmt/core.h>
#include <parquet/exception.h>

#include <new>

#include "lakefold/base/generated_source.h"

namespace lakefold {

Error Error::At(Span span, std::string label) const {
  Error error = *this;
  error.span_ = InUsersText(std::move(span));
  error.label_ = std::move(label);
  return error;
}

Error Error::Note(std::string note) const {
  Error error = *this;
  error.notes_.push_back(std::move(note));
  return error;
}

Error Error::Help(std::string help) const {
  Error error = *this;
  error.help_ = std::move(help);
  return error;
}

Error Error::While(std::string_view activity) const {
  Error error = *this;
  error.message_ = fmt::format("{}: {}", activity, message_);
  return error;
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const parquet::ParquetStatusException& error) {
    const int number = arrow::internal::ErrnoFromStatus(error.status());
    if (number == 0 || number == EISDIR || number == EINVAL) return {kInvalidData, error.status().message()};
    return {number == ENOENT ? kFileNotFound : kIoError, error.status().message()};
  } catch (const std::bad_alloc&) {
    return Error(kLimitExceeded, "out of memory").Help("set a lower --memory-limit");
  } catch (const std::exception& error) {
    return {kInvalidData, error.what()};
  }
}

void BrokenInvariant(std::string_view invariant, std::source_location where) {
  const std::string_view file = where.file_name();
  throw Error(kInternal, fmt::format("broken invariant: {} ({}:{})", invariant,
                                     file.substr(file.rfind('/') + 1), where.line()))
      .Help("this is a fault in lakefold; please report it");
}

}  // namespace lakefold
