#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lakefold::cli {

inline bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

// The number of UTF-8 characters.
size_t DisplayWidth(std::string_view text);

// With control characters escaped, so that data can neither break a line nor command the terminal.
std::string Printable(std::string_view text);

// Write and flush. A failure to write results throws kIoError; messages are written as far as possible.
void WriteResult(std::string_view text);
void WriteMessage(std::string_view text);

// Whether messages go to a terminal that can redraw a line.
bool MessagesGoToTerminal();

}  // namespace lakefold::cli
