from ._bioconductor import from_anndata as from_anndata
from ._bioconductor import to_anndata as to_anndata
from ._clustering import kmeans as kmeans
from ._clustering import pam as pam
from ._crosscheck import crosscheck as crosscheck
from ._session import RUnavailableError as RUnavailableError
from ._session import available as available
from ._session import version as version
