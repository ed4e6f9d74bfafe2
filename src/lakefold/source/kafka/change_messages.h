#pragma once

#include <memory>

#include "lakefold/source/changes/change_feed.h"
#include "lakefold/source/kafka/client.h"
#include "lakefold/source/kafka/key_changes.h"

namespace lakefold::source::kafka {

// The rest of the reader's messages, for a decoder. `key_changes`, if any, is told of each.
Messages ChangeMessages(const std::shared_ptr<PartitionReader>& reader, KeyChanges* key_changes = nullptr);

}  // namespace lakefold::source::kafka
