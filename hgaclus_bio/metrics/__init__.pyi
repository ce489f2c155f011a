from ._profiles import homogeneity as homogeneity
from ._profiles import separation as separation
from ._validity import silhouette as silhouette
from ._validity import vrc as vrc
