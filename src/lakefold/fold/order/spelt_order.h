#pragma once

#include <bitset>
#include <string_view>

namespace lakefold::fold {

// A date can be read with its year first, its day first, or its month first. Each reading has a bit.
using DateReadings = std::bitset<3>;

// Returns the readings under which `text` is a valid time. If it is not a time at all, returns all three.
DateReadings PossibleReadings(std::string_view text);

// Whether `first` may spell a later number, time or log position than `second`, although it sorts before
// `second` as text. For dates it is enough that one of `readings` says so.
bool MaySpellLater(std::string_view first, std::string_view second, DateReadings readings = ~DateReadings());

}  // namespace lakefold::fold
