#pragma once

#include <functional>
#include <span>

#include "lakefold/changes/event_decoder.h"
#include "lakefold/changes/feed_state.h"

namespace lakefold {

// Returns `known` with what the messages of `parts` add. A known column only widens, and keeps its encoding.
FeedState SurveyChanges(std::span<const std::function<RawEvents()>> parts, const FeedOptions& options,
                        const FeedState& known, const Context& context);

}  // namespace lakefold
