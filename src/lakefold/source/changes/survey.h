#pragma once

#include <functional>
#include <span>

#include "lakefold/source/changes/change_feed.h"
#include "lakefold/source/changes/settings.h"

namespace lakefold::source {

// `known` with what the messages of `parts` add to it. A known column only widens, and keeps its encoding.
FeedState SurveyChanges(std::span<const std::function<Messages()>> parts, const FeedOptions& options,
                        const FeedState& known, int threads);

}  // namespace lakefold::source
