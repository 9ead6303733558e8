"""DuckDB as a host."""
