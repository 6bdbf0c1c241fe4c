"""Only until the detector uses `InputFormat` and `read_format`."""

from tsdistill._input.channels import InputFormat
from tsdistill._storage import Record
from tsdistill.rpfb._estimator import read_format


class Layout(InputFormat):
    @classmethod
    def read(cls, record: Record, n_channels: int) -> InputFormat:
        return read_format(record, n_channels)
