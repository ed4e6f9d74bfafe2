#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"
#include "lakefold/cloud/store.h"

namespace lakefold::cloud {

Store OpenGcsStore(Plugin& plugin, const std::string& authority, const LentKeys& lent) {
  const auto refuse = [](const std::string&, const HttpRequest&) -> HttpRequest {
    throw Error(kUnsupported, "gs:// can be read, but not written")
        .Help("keep tables in a folder, or at an s3:// or abfss:// URL");
  };
  return {Unwrap(plugin.OpenGcs(ParseEndpoint(FirstVariable({"STORAGE_EMULATOR_HOST"})), lent.token)),
          authority, refuse,
          /*hides_folders=*/true};
}

}  // namespace lakefold::cloud
