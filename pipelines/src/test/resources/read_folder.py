"""Reads each folder with no options, and prints one line per reader: its name and the sorted rows."""
import sys

import pandas
import pyarrow.parquet

READERS = {
    "pyarrow": lambda folder: pyarrow.parquet.read_table(folder).to_pylist(),
    "pandas": lambda folder: pandas.read_parquet(folder).to_dict("records"),
}

for folder in sys.argv[1:]:
    for name, read in READERS.items():
        rows = sorted(
            f"{row['id']}|{row['total']:f}|{row['tags'][0]}|{row['_tidemark_run']}"
            for row in read(folder)
        )
        print(name, ";".join(rows))
    assert "total" in pandas.read_parquet(folder).columns
