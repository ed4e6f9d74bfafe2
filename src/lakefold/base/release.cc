#include "lakefold/base/release.h"

namespace lakefold {

std::string ReleaseVersion() { return LAKEFOLD_VERSION; }

}  // namespace lakefold
