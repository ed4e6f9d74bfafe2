#include <cstdio>

int main() { return std::puts("lakefold " LAKEFOLD_VERSION) < 0 ? 1 : 0; }
