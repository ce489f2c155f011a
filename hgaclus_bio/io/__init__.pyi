from ._containers import is_r_file as is_r_file
from ._gmt import read_gmt as read_gmt
from ._output import atomic_file as atomic_file
from ._output import atomic_folder as atomic_folder
from ._read import add_samples as add_samples
from ._read import read as read
from ._write import write as write
from ._write import write_csv as write_csv
