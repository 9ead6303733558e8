"""The back end: from LLVM IR for one row to a loaded kernel over columns."""
