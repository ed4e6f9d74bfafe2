#include "lakefold/base/generated_source.h"

namespace lakefold {
namespace {

// The origin travels in the pointer's deleter, so that to the parser generated text is a file like any other.
struct GeneratedSourceDeleter {
  SpanOrigin origin;
  void operator()(const SourceFile* file) const { delete file; }
};

}  // namespace

std::shared_ptr<const SourceFile> MakeGeneratedSource(std::string text, SpanOrigin origin) {
  return {new SourceFile{"generated text", std::move(text)}, GeneratedSourceDeleter{std::move(origin)}};
}

Span InUsersText(Span span) {
  const auto* generated = std::get_deleter<GeneratedSourceDeleter>(span.file);
  return generated ? generated->origin(span) : std::move(span);
}

}  // namespace lakefold
