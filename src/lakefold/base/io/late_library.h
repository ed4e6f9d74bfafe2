#pragma once

#include <algorithm>
#include <cstddef>

// Loading every library that some run may need would take most of a small run's time. So the large ones are
// not linked, and each is loaded when one of its functions is first called.
namespace lakefold {

// Returns the address of `symbol` in the shared library `file`, which stays loaded. Throws kUnsupported if
// either is missing.
void* FindInLibrary(const char* file, const char* symbol);

// A string literal as a template's argument.
template <size_t kSize>
struct LiteralName {
  // NOLINTNEXTLINE(google-explicit-constructor): a literal must convert by itself.
  constexpr LiteralName(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize]{};
};

template <typename Function, LiteralName kFile, LiteralName kSymbol>
Function* LateAddress() {
  static auto* const address = reinterpret_cast<Function*>(FindInLibrary(kFile.text, kSymbol.text));
  return address;
}

template <typename Function, LiteralName kFile, LiteralName kSymbol>
struct LateFunction;

template <typename Result, typename... Parameters, LiteralName kFile, LiteralName kSymbol>
struct LateFunction<Result(Parameters...), kFile, kSymbol> {
  static Result Call(Parameters... arguments) {
    return LateAddress<Result(Parameters...), kFile, kSymbol>()(arguments...);
  }
};

// C cannot pass on a variable number of arguments, so such a function becomes an object that can be called.
template <typename Result, typename... Parameters, LiteralName kFile, LiteralName kSymbol>
struct LateFunction<Result(Parameters..., ...), kFile, kSymbol> {
  // NOLINTNEXTLINE(readability-identifier-naming): it stands for the function above.
  static constexpr auto Call = [](Parameters... arguments, auto... more) {
    return LateAddress<Result(Parameters..., ...), kFile, kSymbol>()(arguments..., more...);
  };
};

}  // namespace lakefold

// Hides the C function `name`, within the present namespace, behind one that loads the library `file` first.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define LAKEFOLD_LATE_FUNCTION(file, name) \
  inline constexpr auto& name = ::lakefold::LateFunction<decltype(::name), file, #name>::Call
