from ._output import atomic_file as atomic_file
from ._output import atomic_folder as atomic_folder
from ._read import read as read
from ._write import write_csv as write_csv
