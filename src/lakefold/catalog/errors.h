#pragma once

#include "lakefold/base/error.h"

namespace lakefold {

inline constexpr ErrorCode kValueDoesNotFit{"VALUE_DOES_NOT_FIT"};
inline constexpr ErrorCode kInvalidProject{"INVALID_PROJECT"};
inline constexpr ErrorCode kPathNotMounted{"PATH_NOT_MOUNTED"};
inline constexpr ErrorCode kInvalidKey{"INVALID_KEY"};
inline constexpr ErrorCode kInvalidName{"INVALID_NAME"};
inline constexpr ErrorCode kTableNotFound{"TABLE_OR_VIEW_NOT_FOUND"};
inline constexpr ErrorCode kAlreadyExists{"TABLE_OR_VIEW_ALREADY_EXISTS"};
inline constexpr ErrorCode kNotOwned{"NOT_OWNED"};
inline constexpr ErrorCode kDuplicateDefinition{"DUPLICATE_DEFINITION"};
inline constexpr ErrorCode kInvalidDefinition{"INVALID_DEFINITION"};
inline constexpr ErrorCode kCircularDependency{"CIRCULAR_DEPENDENCY"};
inline constexpr ErrorCode kInvalidCdcClause{"INVALID_CDC_CLAUSE"};
inline constexpr ErrorCode kExpectationViolation{"EXPECTATION_VIOLATION"};
inline constexpr ErrorCode kChangesLost{"CHANGES_LOST"};
inline constexpr ErrorCode kUnknownSentColumn{"UNKNOWN_COLUMN_TO_UPDATE"};
inline constexpr ErrorCode kUnsupportedSetting{"UNSUPPORTED_SETTING"};
inline constexpr ErrorCode kRowLeftQuery{"ROW_LEFT_QUERY"};
inline constexpr ErrorCode kErasureIncomplete{"ERASURE_INCOMPLETE"};
inline constexpr ErrorCode kFlowChanged{"FLOW_CHANGED"};
inline constexpr ErrorCode kInvalidStatement{"INVALID_STATEMENT"};
inline constexpr ErrorCode kConcurrentWrites{"CONCURRENT_WRITES"};
inline constexpr ErrorCode kStopped{"STOPPED"};  // Unwinds a batch when a run is to stop or to restart.

// The codes below are those of warnings.
inline constexpr ErrorCode kIgnored{"IGNORED"};  // Something that the user wrote has no effect.
inline constexpr ErrorCode kIrregularInput{"IRREGULAR_INPUT"};
inline constexpr ErrorCode kRowsStayInState{"ROWS_STAY_IN_STATE"};
inline constexpr ErrorCode kEventsQuarantined{"EVENTS_QUARANTINED"};
inline constexpr ErrorCode kTiedEvents{"TIED_EVENTS"};
inline constexpr ErrorCode kSequenceIsText{"SEQUENCE_IS_TEXT"};
inline constexpr ErrorCode kNullKey{"NULL_KEY"};

}  // namespace lakefold
