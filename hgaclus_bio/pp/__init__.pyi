from ._genes import filter_variation as filter_variation
from ._genes import select_most_variable as select_most_variable
from ._genes import select_signal_to_noise as select_signal_to_noise
from ._values import clip as clip
from ._values import impute as impute
from ._values import log_transform as log_transform
from ._values import standardize_rows as standardize_rows
