"""How small a cycle and how large an input may be."""

from geardiag.errors import InputError

MIN_SAMPLES = 60
MAX_SAMPLES = 20_000_000  # Of a log: 55 hours at 100 Hz
MAX_CYCLE_SAMPLES = 1_000_000
MAX_UPSAMPLING = 20
MAX_FILE_BYTES = 500_000_000
MAX_ROW_BYTES = 30_000_000
MAX_FILE_VALUES = 100_000_000
MAX_TABLE_VALUES = 500_000_000  # 2 GB of float32


def check_size(count: float, limit: int, what: str, remedy: str = "Split the file.") -> None:
    if count > limit:
        raise InputError(f"{count:,.0f} {what} are over the limit of {limit:,}. {remedy}")


def check_table_size(cycles: int, channels: int, samples: int) -> None:
    what = f"values ({cycles:,} cycles × {channels} channels × {samples:,} samples)"
    remedy = "Lower recordings.rate, or list fewer recordings.channels."
    check_size(cycles * channels * samples, MAX_TABLE_VALUES, what, remedy)
