#pragma once

#include "lakefold/target/cdc_files.h"
#include "lakefold/target/event_intake.h"
#include "lakefold/target/sorter.h"

// A row whose key changes may leave cells unsent (base/decoded_changes.h). They lie under another key,
// perhaps in another slice, so they are fetched before the slices run.
namespace lakefold::target {

// The prepared events that need that, or null if there are none.
BatchPtr UpsertsOfNewKeys(const fold::NewEvents& columns, const BatchPtr& prepared);

// Those of `intake` again, as prepared events that send every cell. `events` has all of the batch's.
BatchPtr CompleteKeyChanges(const CdcFiles& files, const fold::Rules& rules, const EventIntake& intake,
                            const Sorter& events);

}  // namespace lakefold::target
