#include "cli/run.hpp"

int main(int argc, char** argv) { return pixrush::cli::run(argc, argv); }
