"""The reader of tables: CSV, Parquet and data frames."""
